"""The command line, and the demo and benchmark behind it."""
