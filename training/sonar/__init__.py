"""The simulated fleet, recordings, fitting and comparisons for the sonar model."""
