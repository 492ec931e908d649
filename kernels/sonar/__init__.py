"""The audio kernels: windows, decimation, spectra, levels, lines, the forest, resemblance and packing."""
