"""The loops that run a chain's programs many times without returning to Python."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from bugs_kernel.engine.compiler import Op, Pointer, inline, kernel
from bugs_kernel.engine.machine import COUNT, END, OUT, run
from bugs_kernel.engine.pointers import address_of, offset

STOP, SWEEPS, CONTROL_WORDS = 0, 1, 16  # Padded, so that chains never share a cache line.
ALWAYS_WATCHED = 64


class Tap(NamedTuple):
    """Every so many sweeps: copy `sources` of the chain to `targets` of a memory of its own, run
    its code there, and write `slots` to the next row of `out`. With `every` 0 it does nothing.
    """

    memory: Any
    code: Any
    sources: Any
    targets: Any
    slots: Any
    out: Any
    every: int


_NO_SLOTS = np.empty(0, np.int32)
NO_TAP = Tap(np.empty(0), np.array([END], np.int32), *(_NO_SLOTS,) * 3, np.empty(0), 0)


@inline
def _read(tap: Tap, chain: Any, addresses: Any, row: int) -> None:
    memory, out = address_of(tap.memory), address_of(tap.out)
    sources, targets, slots = (
        address_of(tap.sources),
        address_of(tap.targets),
        address_of(tap.slots),
    )
    for k in range(len(tap.sources)):
        memory[targets[k]] = chain[sources[k]]
    run(memory, address_of(tap.code), addresses)
    for k in range(len(tap.slots)):
        out[row * len(tap.slots) + k] = memory[slots[k]]


@kernel
def advance(
    memory: Any, code: Any, addresses: Any, controls: Any, until: int, taps: Any, alarms: int
) -> bool:
    """Sweep until the first of the `controls` counts `until`, or the second says stop.

    The taps are for monitors, for tuning, and for watches. Returns True if one of the first
    `alarms` watched slots is non-zero.
    """
    chain, table = address_of(memory), address_of(addresses)
    (control, orders), (monitors, tuning, watches) = controls, taps
    begun = control[SWEEPS]
    while control[SWEEPS] < until and not orders[STOP]:
        run(chain, address_of(code), table)
        sweeps = control[SWEEPS] + 1
        if monitors.every == 1:
            _read(monitors, chain, table, sweeps - 1)
        elif monitors.every and sweeps % monitors.every == 0:
            _read(monitors, chain, table, sweeps // monitors.every - 1)
        if tuning.every and (sweeps - begun) % tuning.every == 0:
            _read(tuning, chain, table, (sweeps - begun) // tuning.every - 1)
        control[SWEEPS] = sweeps
        if watches.every and (sweeps <= ALWAYS_WATCHED or sweeps % watches.every == 0):
            _read(watches, chain, table, 0)
            for k in range(alarms):
                if watches.out[k] != 0.0:
                    return True
    return False


@kernel
def probe(
    memory: Any, code: Any, addresses: Any, at: int, points: Any, slots: Any, out: Any
) -> None:
    """Run a program with each point in turn written at slot `at`, and collect some slots."""
    for row in range(points.shape[0]):
        for k in range(points.shape[1]):
            memory[at + k] = points[row, k]
        run(address_of(memory), address_of(code), address_of(addresses))
        for k in range(len(slots)):
            out[row, k] = memory[slots[k]]


def periodically(memory: Pointer, code: Pointer, addresses: Pointer) -> None:
    """`[period, counter slot, program...]`: run the program once in so many times."""
    memory[code[OUT]] += 1.0
    if memory[code[OUT]] >= code[COUNT]:
        memory[code[OUT]] = 0.0
        run(memory, offset(code, OUT + 1), addresses)


PERIODICALLY = Op(periodically).number
