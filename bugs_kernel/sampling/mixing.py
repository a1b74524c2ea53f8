"""How fast a chain mixes, from a short stretch of its burn-in."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bugs_kernel.algebra.assembly import Slots
from bugs_kernel.algebra.graph import Floats
from bugs_kernel.planner.plan import Plan

MOST_PROBES, FEWEST_VALUES = 32, 8
LAG, SLOW_CORRELATION, FORGOTTEN = 3, 0.25, 0.35
TRUSTED_DRAWS, FAR_WIDER = 6.0, 2.0


class Stretch(NamedTuple):
    """The probes at every so many sweeps of a window, and its gradients a sweep."""

    rows: Floats
    every: int
    gradients: float


def probe_slots(plan: Plan) -> Slots:
    """The unknowns by which mixing is judged: those of small plates first, and no switches."""
    graph, own = plan.graph, plan.joint.unknowns
    own = own[
        ~plan.joint.discrete | (graph.upper[own.node] - graph.lower[own.node] > FEWEST_VALUES)
    ]
    order = np.argsort(np.bincount(own.plate)[own.plate], kind="stable")
    first, rest = np.split(order, [MOST_PROBES // 2])
    chosen = np.append(first, rest[:: len(rest) // (MOST_PROBES // 2) + 1])
    return plan.shop.assembler.slots(own.node[chosen])


def slow_columns(rows: Floats) -> list[int]:
    """Those that mix slowly, the slowest first."""
    ranks = np.argsort(np.argsort(rows, axis=0), axis=0) - (len(rows) - 1) / 2
    kept = (ranks[LAG:] * ranks[:-LAG]).sum(axis=0) / (ranks * ranks).sum(axis=0)
    return np.argsort(-kept, kind="stable")[: (kept > SLOW_CORRELATION).sum()].tolist()


def _ranks(rows: Floats) -> Floats:
    """By column. Ties share a rank."""
    pairs = zip(np.sort(rows, axis=0).T, rows.T, strict=True)
    found = [ordered.searchsorted(x) + ordered.searchsorted(x, "right") for ordered, x in pairs]
    return np.array(found, float).reshape(rows.shape[::-1]).T


def _times(rows: Floats, variances: Floats) -> Floats:
    """Rows for an independent draw, if each autocorrelation goes on falling as it began."""
    times, waiting, lag = np.ones(rows.shape[1]), np.flatnonzero(variances > 0), 1
    while len(waiting) and 4 * lag <= len(rows):
        steps = rows[lag:, waiting] - rows[:-lag, waiting]
        kept = np.clip(1.0 - 0.5 * (steps * steps).mean(axis=0) / variances[waiting], 0.1, 0.9)
        times[waiting] = np.maximum(times[waiting], -2.0 * lag / np.log(kept))
        waiting, lag = waiting[kept > FORGOTTEN], 2 * lag
    # A stretch that holds few independent draws has not seen the whole spread.
    return times * (1.0 + TRUSTED_DRAWS * times / len(rows))


def slowness(*stretches: Stretch) -> Floats:
    """The sweeps for an independent draw, shaped (stretch, probe).

    A stretch that is stuck in a corner can look brisk, so it is also held to the spread of any
    other that mixed well.
    """
    ends = np.cumsum([len(each.rows) for each in stretches])
    parts = np.split(_ranks(np.concatenate([each.rows for each in stretches])), ends[:-1])
    spreads = np.array([rows.var(axis=0) for rows in parts])
    found = np.array([_times(*pair) for pair in zip(parts, spreads, strict=True)])
    if len(parts) > 1:
        trusted = found.max(axis=1) * TRUSTED_DRAWS <= np.diff(ends, prepend=0)
        spreads = np.maximum(spreads, spreads[trusted].max(axis=0, initial=0.0) / FAR_WIDER)
        found = np.array([_times(*pair) for pair in zip(parts, spreads, strict=True)])
    return found * [[each.every] for each in stretches]
