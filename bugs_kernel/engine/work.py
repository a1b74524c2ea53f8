"""Counting the work that a program does, so that no choice need depend on the clock.

Ops call one another through a table of addresses. In the table made here every address is that of
`tally`, which adds up a price and then calls the real op.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from bugs_kernel.engine.compiler import ADDRESSES, MOST_OPS, OPS, Op, Pointer
from bugs_kernel.engine.machine import COUNT, LENGTH, call

REAL, PER_ELEMENT, PER_WORD, TOTAL = (MOST_OPS * part for part in range(1, 5))
PER_CALL = 30


def tally(memory: Pointer, code: Pointer, table: Pointer) -> None:
    op = code[0]
    by_size = table[PER_ELEMENT + op] * code[COUNT] + table[PER_WORD + op] * code[LENGTH]
    table[TOTAL] += PER_CALL + by_size
    call(table[REAL + op], memory, code, table)


TALLY = Op(tally)


def tallying_addresses() -> NDArray[np.int64]:
    """Run programs with these, and the entry at TOTAL grows by the work done."""
    table, prices = np.zeros(TOTAL + 1, np.int64), np.array([op.price for op in OPS])
    table[:REAL] = ADDRESSES[TALLY.load()]
    table[REAL:PER_ELEMENT] = ADDRESSES
    table[PER_ELEMENT:][: len(prices)], table[PER_WORD:][: len(prices)] = prices.T
    return table
