"""From plots to tracks, ranges and positions."""
