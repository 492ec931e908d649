"""Scenes, data, the network and comparisons for the pulse model."""
