"""The pulse pipeline: from pulse words to labels and contacts."""
