"""What an unattended box adds to the service: updates, the store and the control line."""
