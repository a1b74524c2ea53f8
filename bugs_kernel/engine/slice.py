"""Slice sampling (Neal 2003) of independent coordinates, all at once.

There is no stepping out: the interval has a tuned width, now and then a far larger one, and only
shrinks. The instruction is `[count, position, stream, work, program...]`. The program fills the
DENSITY row of `work` from the position, and that row is up to date before and after.
"""

from __future__ import annotations

import math

from bugs_kernel.engine.compiler import Op, Pointer
from bugs_kernel.engine.machine import COUNT, HEADER, OUT, STREAM, WIDTH, run
from bugs_kernel.engine.pointers import as_words, offset
from bugs_kernel.engine.random import uniform

# `work` is TUNED (how many sweeps have tuned the widths, or 0 when fixed), then these rows.
DENSITY, SPAN, LOWER, UPPER, START, START_DENSITY, LEVEL, LEFT, RIGHT, ROWS = range(10)
SPAN_PER_JUMP, WIDEST = 10.0, 1e15
MOST_TRIES, USUAL_TRIES, MANY = 200, 8, 32


def slice_step(memory: Pointer, code: Pointer, addresses: Pointer) -> None:
    count, x = code[COUNT], offset(memory, code[OUT])
    stream, tuned = as_words(offset(memory, code[STREAM])), offset(memory, code[HEADER])
    work, row = offset(tuned, WIDTH), (count + WIDTH - 1) & -WIDTH
    density, span = offset(work, DENSITY * row), offset(work, SPAN * row)
    start, before = offset(work, START * row), offset(work, START_DENSITY * row)
    left, right = offset(work, LEFT * row), offset(work, RIGHT * row)
    level = offset(work, LEVEL * row)
    wide = uniform(stream) < 0.04
    stretch = math.exp(2.0 + 10.0 * uniform(stream) ** 2) if wide else 1.0
    for k in range(count):
        width = span[k] * stretch
        start[k], before[k], level[k] = x[k], density[k], density[k] + math.log(uniform(stream))
        low, high, edge = (
            work[LOWER * row + k],
            work[UPPER * row + k],
            x[k] - width * uniform(stream),
        )
        everywhere = width >= high - low
        left[k] = low if everywhere else max(low, edge)
        right[k] = high if everywhere else min(high, edge + width)
        x[k] = left[k] + (right[k] - left[k]) * uniform(stream)
    # Staying put after a fixed number of tries is valid, and saves waiting for the unluckiest.
    tries = USUAL_TRIES if count > MANY and not wide and tuned[0] == 0.0 else MOST_TRIES
    waiting = count
    while waiting and tries:
        run(memory, offset(code, HEADER + 1), addresses)
        tries -= 1
        for k in range(count):
            if left[k] > right[k]:
                continue
            if level[k] <= density[k] and abs(density[k]) < math.inf:
                before[k] = density[k]
            elif tries:
                if x[k] < start[k]:
                    left[k] = x[k]
                else:
                    right[k] = x[k]
                x[k] = left[k] + (right[k] - left[k]) * uniform(stream)
                continue
            else:
                x[k] = start[k]
            left[k], waiting = math.inf, waiting - 1
    for k in range(count):
        density[k] = before[k]
    if tuned[0] > 0.0:
        tuned[0] += 1.0
        rate = 2.0 / (tuned[0] + 4.0)
        for k in range(0 if wide else count):
            span[k] += rate * (min(SPAN_PER_JUMP * abs(x[k] - start[k]), WIDEST) - span[k])


SLICE = Op(slice_step, price=(600, 0)).number
