"""Sums over all the values of a count, in closed form.

A count that is thinned, split or added to others often has a density of one of these forms, with
`a`, `r` and the whole numbers L and U free of it:

    exp(a x) / (x - L)!                 L + Poisson
    exp(a x) / ((x - L)! (U - x)!)      L + binomial
    exp(a x) Gamma(x + r) / (x - L)!    L + negative binomial

As with conjugacy, the form is read from the density, whichever distributions led to it.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bugs_kernel.algebra.graph import TRAITS, Flags, Floats, Graph, Nodes, Terms
from bugs_kernel.algebra.primitives import Random, check, exp, expm1, ilogit, log, softplus
from bugs_kernel.algebra.store import EXTREME, JUMPS, ONE, ZERO
from bugs_kernel.algebra.values import Value
from bugs_kernel.engine import ops
from bugs_kernel.planner.joint import Joint, joined

LARGEST_MEAN = 1e10  # Beyond it a sum is mostly rounding error, which can pass for a mode.
KINKS = ops.MINIMUM, ops.MAXIMUM, ops.ABS, ops.WHERE, ops.SELECT


class Sum(NamedTuple):
    """For each key, the log of its density summed over its values, and a draw of one of them."""

    log_total: Value
    draw: Value


class _Lines(NamedTuple):
    """Expressions `slope * x + intercept` in the key x of their `row`. A slope is 1 or -1."""

    row: Nodes
    slope: Floats
    intercept: Nodes


def _lines(graph: Graph, row: Nodes, expressions: Nodes, keys: Nodes) -> _Lines | None:
    found = graph.expand(expressions, keys)
    if found is None or not graph.among(found.atom, np.append(keys, ONE)).all():
        return None
    slope, intercept = np.zeros(len(row)), np.zeros(len(row), np.int32)
    constant = found.atom == ONE
    slope[found.row[~constant]] = Value(found.weight[~constant], graph).constants
    intercept[found.row[constant]] = found.weight[constant]
    return _Lines(row, slope, intercept) if (np.abs(slope) == 1.0).all() else None


def _flattened(joint: Joint, x: Value) -> Value:
    """One plain sum, the same node however it was nested, in which terms have cancelled."""
    graph = joint.graph
    found = graph.expand(x.nodes(graph), joint.unknowns.node)
    if found is None:
        return x
    order = np.argsort(found.atom, kind="stable")  # Sums of counts are exact in any order.
    terms = joint.value(found.weight[order]) * joint.value(found.atom[order])
    return joint.value(graph.sums(x.shape[0], found.row[order], terms.data))


def _factorials(joint: Joint, gammas: Terms, keys: Nodes) -> tuple[_Lines, Floats] | None:
    """The arguments of the gamma functions that do not cancel, and their powers."""
    lines = _lines(joint.graph, gammas.row, joint.graph.operand(gammas.atom), keys)
    if lines is None:
        return None
    lines = lines._replace(intercept=_flattened(joint, joint.value(lines.intercept)).data)
    kinds = (2 * lines.row.astype(np.int64) + (lines.slope > 0) << 31) + lines.intercept
    _, first, kind = np.unique(kinds, return_index=True, return_inverse=True)
    power = np.bincount(kind, joint.value(gammas.weight).constants)
    return _Lines(*(part[first[power != 0.0]] for part in lines)), power[power != 0.0]


def _one_each(lines: _Lines, chosen: Flags, count: int) -> Nodes | None:
    """The intercepts of the chosen lines, if each key has exactly one."""
    each = np.array_equal(lines.row[chosen], np.arange(count))
    return lines.intercept[chosen] if each else None


def _walls_are_idle(joint: Joint, walls: Terms, keys: Nodes, ends: tuple[Value, Value]) -> bool:
    """Whether no wall cuts into the range that the factorials allow."""
    graph, value = joint.graph, joint.value
    if not len(walls.atom):
        return True
    room = value(graph.operand(walls.atom, 1)) - value(graph.operand(walls.atom, 0))
    lines = _lines(graph, walls.row, room.data, keys)
    if lines is None or not (value(walls.weight).constants > 0.0).all():
        return False
    lowest, highest = (end.nodes(graph)[lines.row] for end in ends)
    nearest = value(np.where(lines.slope > 0, lowest, highest))
    return bool(
        (_flattened(joint, lines.slope * nearest + value(lines.intercept)).lower >= 0).all()
    )


def _may_be_infinite(joint: Joint, x: Value) -> bool:
    """Whether anything but rounding could make it so, as a chance of exactly 1 would."""
    graph, order = joint.graph, joint.graph.order(x.nodes(joint.graph))
    kinked = np.isin(graph.op[order], KINKS) | (TRAITS["flags"][graph.op[order]] & JUMPS != 0)
    switched = graph.among(joint.unknowns.node[joint.discrete], order)
    return bool(kinked.any() or switched.any() or (graph.flags[order] & EXTREME).any())


def _may_be_huge(joint: Joint, x: Value) -> bool:
    """Whether it holds a rate outside any log, as the log odds of 1 - exp(-rate) do."""
    graph, order = joint.graph, joint.graph.order(x.nodes(joint.graph))
    logs = order[np.isin(graph.op[order], (ops.LOG, ops.LOG1P))]
    bare = graph.order(x.nodes(graph), logs)
    one_sided = np.isfinite(graph.lower[bare]) != np.isfinite(graph.upper[bare])
    return bool((one_sided & np.isin(graph.op[bare], (ops.INPUT, ops.EXP, ops.DIVIDE))).any())


def closed_sum(joint: Joint, keys: Nodes, local: Nodes) -> Sum | None:
    """None unless each key's local log density has the same one of the three forms."""
    graph, value, count = joint.graph, joint.value, len(keys)
    found = graph.expand(local, keys)
    if found is None:
        return None
    present = (found.atom != ONE) & (found.weight != ZERO)
    kinds = np.where(present, graph.op[found.atom], ops.CONSTANT)
    linear, gammas = kinds == ops.INPUT, kinds == ops.LGAMMA
    walls = (kinds == ops.REQUIRE) | (kinds == ops.CHECK)
    if (present & ~(linear | gammas | walls)).any() or not gammas.any():
        return None
    factorials = _factorials(joint, Terms(*(part[gammas] for part in found)), keys)
    if factorials is None:
        return None
    (lines, power), rising = factorials, factorials[0].slope > 0
    below = _one_each(lines, (power == -1.0) & rising, count)
    above = _one_each(lines, (power == -1.0) & ~rising, count)
    size = _one_each(lines, (power == 1.0) & rising, count)
    known = sum(each is not None for each in (below, above, size))
    if below is None or known > 2 or len(power) != known * count:
        return None
    lowest = 1.0 - value(below)
    highest = value(above) - 1.0 if above is not None else lowest + np.inf
    whole = lowest.whole.all() and (above is None or highest.whole.all())
    # Walls that a key's range made needless are gone from its density.
    inside = (lowest.lower >= graph.lower[keys]) & (highest.upper <= graph.upper[keys])
    own_walls = Terms(*(part[walls] for part in found))
    if not (whole and inside.all() and _walls_are_idle(joint, own_walls, keys, (lowest, highest))):
        return None

    weights = np.zeros(count, np.int32)
    weights[found.row[linear]] = found.weight[linear]
    a, random = value(weights), Random(graph, count)
    first = value(graph.substitute(local, keys, joined([lowest.nodes(graph)]), cuts=False))
    if above is not None:
        trials = _flattened(joint, highest - lowest)
        if _may_be_infinite(joint, a) or _may_be_huge(joint, a):  # The terms would not cancel.
            return None
        return Sum(first + trials * softplus(a), lowest + random.binomial(ilogit(a), trials))
    if size is not None:
        shape = value(size) + lowest
        log_total = first - shape * log(-expm1(a)) + check(shape, LARGEST_MEAN * expm1(-a))
        return Sum(log_total, lowest + random.poisson(random.gamma(shape) / expm1(-a)))
    return Sum(first + exp(a) + check(exp(a), LARGEST_MEAN), lowest + random.poisson(exp(a)))
