"""A joint normal draw from its precision matrix Q and Q times its mean, by sparse LDL'.

The instruction is `[count, out, stream, work, entries, task]`, then these lists, for a factor
stored by column with the diagonal first: column starts, each entry's row, the slot of Q's value
there, row starts, each row's entries left of the diagonal, their columns, and the linear slots.
"""

from __future__ import annotations

import math

from bugs_kernel.engine.compiler import Op, Pointer
from bugs_kernel.engine.lanes import fma, load, store
from bugs_kernel.engine.machine import COUNT, HEADER, OUT, STREAM, WIDTH
from bugs_kernel.engine.pointers import as_words, offset
from bugs_kernel.engine.random import normal

# SCORE finds the standard normals that give the present values. PLACE makes values of those scores.
DRAW, SCORE, PLACE = range(3)
LEAST_PIVOT = 4e-16  # Relative to the diagonal; below it a pivot is only rounding error.


def gaussian_step(memory: Pointer, code: Pointer, _: Pointer) -> None:
    """The first slot of `work` counts singular matrices in a row; they leave the values alone.

    The log Jacobian of PLACE goes in the slot after the values.
    """
    count, entries, task = code[COUNT], code[HEADER + 1], code[HEADER + 2]
    x, stream = offset(memory, code[OUT]), as_words(offset(memory, code[STREAM]))
    failures = offset(memory, code[HEADER])
    factor = offset(failures, 1)
    column, inverse = offset(factor, entries), offset(factor, entries + count + WIDTH)
    solved, scores = offset(inverse, count), offset(inverse, 2 * count)
    starts = offset(code, HEADER + 3)
    rows = offset(starts, count + 1)
    sources = offset(rows, entries)
    row_starts = offset(sources, entries)
    row_entries = offset(row_starts, count + 1)
    row_columns = offset(row_entries, entries - count)
    linear = offset(row_columns, entries - count)
    for j in range(count):
        for at in range(starts[j] + 1, starts[j + 1]):
            column[rows[at]] = memory[sources[at]]
        pivot, right = memory[sources[starts[j]]], memory[linear[j]]
        least = LEAST_PIVOT * pivot
        for link in range(row_starts[j], row_starts[j + 1]):
            first, k = row_entries[link], row_columns[link]
            scale = factor[first] * inverse[k]
            pivot, right = pivot - scale * factor[first], right - scale * solved[k]
            below = starts[k + 1] - first - 1
            if below == count - j - 1:  # Dense from here down, so any overrun lands in padding.
                for at in range(0, below, WIDTH):
                    old = load(column, j + 1 + at)
                    store(column, j + 1 + at, fma(load(factor, first + 1 + at), -scale, old))
            else:
                for at in range(first + 1, starts[k + 1]):
                    column[rows[at]] -= scale * factor[at]
        if not max(least, 0.0) < pivot < math.inf:
            failures[0], x[count] = failures[0] + 1.0, -math.inf
            return
        inverse[j], solved[j] = 1.0 / pivot, right
        for at in range(starts[j] + 1, starts[j + 1]):
            factor[at] = column[rows[at]]
    failures[0], logs, product = 0.0, 0.0, 1.0
    for j in range(count - 1, -1, -1):
        right = solved[j]
        for at in range(starts[j] + 1, starts[j + 1]):
            right -= factor[at] * x[rows[at]]
        mean, sd = right * inverse[j], math.sqrt(inverse[j])
        if task == SCORE:
            scores[j] = (x[j] - mean) / sd
        else:
            x[j] = mean + sd * (normal(stream) if task == DRAW else scores[j])
        product *= sd
        if not 1e-100 < product < 1e100:
            logs, product = logs + math.log(product), 1.0
    if task != DRAW:
        x[count] = logs + math.log(product)


GAUSSIAN = Op(gaussian_step, price=(150, 10)).number
