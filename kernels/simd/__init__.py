"""The inner loops, written once in the `.pxi` files and compiled once for each instruction set."""
