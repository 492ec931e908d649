"""Reads decimal times as whole ticks. A double would round a time of months to tens of nanoseconds."""

import numpy as np

from libc.stdint cimport int64_t, uint8_t

cdef int64_t LIMIT = 9_000_000_000_000_000_000


def parse_ticks(cells, int power):
    """Return the numbers in an array of byte strings times 10**power, rounded to int64.

    Raises ValueError if one is no number, or is too large.
    """
    cells = np.ascontiguousarray(cells)
    cdef const uint8_t[:, ::1] text = cells.view(np.uint8).reshape(len(cells), cells.itemsize)
    ticks = np.empty(len(cells), np.int64)
    cdef int64_t[::1] out = ticks
    cdef Py_ssize_t i
    for i in range(text.shape[0]):
        # A cell that fills its width may have been cut short. Any other ends in the zero that stops `parse`.
        if text[i, text.shape[1] - 1] or not parse(&text[i, 0], power, &out[i]):
            raise ValueError(f"{cells[i]!r} is not a time")
    return ticks


cdef inline bint is_digit(uint8_t byte) noexcept nogil:
    return c"0" <= byte <= c"9"


cdef inline const uint8_t* past_blanks(const uint8_t* at) noexcept nogil:
    while at[0] == c" " or at[0] == c"\t":
        at += 1
    return at


cdef inline const uint8_t* past_sign(const uint8_t* at, int* sign) noexcept nogil:
    sign[0] = -1 if at[0] == c"-" else 1
    return at + (at[0] == c"-" or at[0] == c"+")


cdef bint parse(const uint8_t* at, int power, int64_t* out) noexcept nogil:
    cdef int sign, exponent_sign = 1, exponent = 0, digits = 0, whole_digits = -1
    at = past_sign(past_blanks(at), &sign)
    cdef const uint8_t* digit = at
    while is_digit(at[0]) or (at[0] == c"." and whole_digits < 0):
        if at[0] == c".":
            whole_digits = digits
        else:
            digits += 1
        at += 1
    if at[0] == c"e" or at[0] == c"E":
        at = past_sign(at + 1, &exponent_sign)
        if not is_digit(at[0]):
            return False
        while is_digit(at[0]) and exponent < 1000:
            exponent = 10 * exponent + at[0] - c"0"
            at += 1
    if digits == 0 or past_blanks(at)[0]:
        return False

    # Take the digits that lie before the shifted point, and one more to round by.
    cdef int kept = (digits if whole_digits < 0 else whole_digits) + power + exponent_sign * exponent, i, value
    cdef int64_t total = 0
    for i in range(kept + 1):
        value = 0
        if i < digits:
            digit += digit[0] == c"."
            value = digit[0] - c"0"
            digit += 1
        if i == kept:
            total += value >= 5
        elif total >= LIMIT // 10:
            return False
        else:
            total = 10 * total + value
    out[0] = sign * total
    return True
