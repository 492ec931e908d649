"""The audio pipeline: from samples to named ships."""
