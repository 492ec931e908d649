# What packing.pyx and unpacking.pxi agree on.

cdef enum:
    MOST_PULSES = 512   # So many fit a frame whatever their values.
    MOST_SAMPLES = 4093
    FIELDS = 7
    COUNT_BYTES = 2
    WIDTH_BITS = 5
    LONGEST_NUMBER_BYTES = 8
    BACK_BITS = 4   # A pulse is told by one of the 16 before it: enough for five radars that send three pulses each.
    REACH = 16
    ORDER_BITS = 2
    ORDERS = 3
    BLOCK_SAMPLES = 64   # They share a guess and a width. A shrimp's snap is about so long.
