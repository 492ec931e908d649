"""The radar paper's data set, its recipe for the LSTM, and its comparison of methods."""
