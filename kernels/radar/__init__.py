"""The pulse kernels: emitters, features and the LSTM sort pulses, and lots and echoes then make plots of them."""
