"""Discrete unknowns: summed out where that is cheap (variable elimination), else enumerated."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from bugs_kernel.algebra.graph import Flags, Floats, Graph, Nodes
from bugs_kernel.algebra.primitives import Random, log_sum_exp, relative_weights, share
from bugs_kernel.algebra.store import ZERO
from bugs_kernel.algebra.values import Value, blend
from bugs_kernel.engine import ops
from bugs_kernel.graph.plates import Plate
from bugs_kernel.planner.closed_sums import Sum, closed_sum
from bugs_kernel.planner.joint import Bindings, Joint, Unknowns, joined
from bugs_kernel.planner.sparse import colouring
from bugs_kernel.planner.updates import Update, Workshop

MOST_VALUES = 2000
MOST_ENUMERATED_NODES = 20_000_000
# Summing out is worth a density this many times larger, or one of this size in any case.
GROWTH, SMALL_DENSITY = 12, 400_000
MOST_IN_A_FACTOR, LARGEST_TABLE, MOST_ROUNDS = 8, 300, 60
FEW_COMPONENTS, MOST_SHARED_FACTORS = 3, 16


def sizes(graph: Graph, keys: Nodes) -> Floats:
    return np.floor(graph.upper[keys]) - np.ceil(graph.lower[keys]) + 1


def is_count(plate: Plate) -> bool:
    return plate.distribution.discrete and plate.distribution.name != "dcat"


def _alternatives(graph: Graph, local: Nodes, keys: Nodes) -> Value:
    """Each key's local density at each of its values, shaped (key, value)."""
    counts, lowest = sizes(graph, keys), np.ceil(graph.lower[keys])
    steps = np.arange(counts.max())[:, None]
    values = graph.constants(lowest + np.minimum(steps, counts - 1))
    densities = Value(graph.substitute(local, keys, values, cuts=False).T, graph)
    return (
        densities
        if counts.min() == counts.max()
        else blend(counts[:, None] > steps.T, densities, -np.inf)
    )


def _draw(graph: Graph, densities: Value, keys: Nodes) -> Value:
    random, lowest = Random(graph, len(keys)), np.ceil(graph.lower[keys])
    if densities.shape[1] == 2:
        return (random.uniform() <= share(densities[:, 1], densities[:, 0])) + lowest
    return random.categorical(relative_weights(densities)[0]) + (lowest - 1.0)


def enumeration(shop: Workshop, keys: Nodes) -> Update | None:
    """A draw of keys that share no factor; None if they have too many values."""
    graph, terms = shop.graph, shop.joint.touching(keys)
    count = sizes(graph, keys).max()
    if count > MOST_VALUES or count * len(graph.varying(terms, keys)) > MOST_ENUMERATED_NODES:
        return None
    term, key = graph.incidence(terms, keys, cuts=False)
    local = graph.sums(len(keys), key, terms[term])
    return shop.draw(keys, _draw(graph, _alternatives(graph, local, keys), keys))


def _next_to_go(graph: Graph, factors: Nodes, keys: Nodes) -> Flags:
    """Keys that share no factor, among those whose neighbours have the fewest joint values."""
    factor, key = graph.incidence(factors, keys)
    crowd = np.bincount(factor, minlength=len(factors))[factor]
    if crowd.max(initial=0) <= 1:
        counts = sizes(graph, keys)
        return counts <= 2 * counts.min()
    crowded = np.bincount(key, crowd > MOST_IN_A_FACTOR, len(keys)) > 0
    # Switches that meet in every row, as in variable selection, would each double all the rows.
    crowded |= np.bincount(key, crowd > 2, len(keys)) > MOST_SHARED_FACTORS
    shared = (crowd > 1) & ~crowded[key]
    owner, neighbour = graph.incidence(
        graph.sums(len(keys), key[shared], factors[factor[shared]]), keys
    )
    logs = np.log(sizes(graph, keys))
    table = np.maximum(np.bincount(owner, logs[neighbour], len(keys)), logs)
    table[crowded | (table > np.log(LARGEST_TABLE))] = np.inf
    # Short chains go from their ends, the forward algorithm. Long ones halve in each round.
    least = np.partition(table, len(keys) // 8)[len(keys) // 8]
    eligible = (table <= least + 1e-9) & np.isfinite(table)
    pairs = eligible[key]
    return eligible & (colouring(factor[pairs], key[pairs], len(keys)) == 0)


def _within_hulls(graph: Graph, own: Unknowns, gone: Bindings) -> Unknowns:
    """A limit that a summed-out node set lives on in the factors. Here its widest value remains."""
    limits = joined([own.lower, own.upper])
    lost = graph.among(limits, graph.varying(limits, gone.keys))
    limits[lost] = graph.constants(np.append(graph.lower[own.node], graph.upper[own.node])[lost])
    return replace(own, lower=limits[: len(own)], upper=limits[len(own) :])


def _labels_of_many(joint: Joint) -> Flags:
    """Independent labels that choose among many means or scales.

    Some of those will go unused and spread over their vague priors, while others are pinned down.
    No one step size suits both, but a draw given the labels does.
    """
    graph, unknowns, order = joint.graph, joint.unknowns, joint.order
    wide = ~joint.discrete & (graph.upper[unknowns.node] - graph.lower[unknowns.node] > 1.0)
    picks = order[graph.op[order] == ops.SELECT]
    tables, linear = graph.operand(picks, 1), order[graph.degrees(order, unknowns.node[wide]) == 1]
    picks = picks[(graph.count[tables] > FEW_COMPONENTS) & graph.among(tables, linear)]
    labels = joint.discrete & graph.among(unknowns.node, graph.operand(picks))
    own = unknowns[labels]
    many = len(own) > FEW_COMPONENTS
    return labels & (many and len(graph.incidence(own.prior, own.node)[0]) <= len(own))


def chosen_by_labels(joint: Joint, positions: Nodes) -> bool:
    """Whether labels that the chain holds choose among some of these unknowns."""
    if not len(positions) or not joint.discrete.any():
        return False
    graph, nodes, order = joint.graph, joint.unknowns.node, joint.order
    picks = order[graph.op[order] == ops.SELECT]
    tables = graph.operand(picks[graph.among(graph.operand(picks), nodes[joint.discrete])], 1)
    return bool(graph.among(nodes[positions], graph.order(tables)).any())


def _summable(joint: Joint, allowed: Flags) -> Flags:
    """Not a switch in the prior of a continuous unknown: gradients do badly on mixed priors."""
    others = joint.unknowns[~joint.discrete]
    in_priors = joint.graph.order(joined([others.prior, others.lower, others.upper]))
    return allowed & ~joint.behind_cuts & ~joint.graph.among(joint.unknowns.node, in_priors)


def _walls_as_factors(joint: Joint) -> Joint:
    unknowns = joint.unknowns
    moved = joint.discrete & (unknowns.wall != ZERO)
    return replace(
        joint,
        unknowns=replace(unknowns, wall=np.where(moved, np.int32(ZERO), unknowns.wall)),
        factors=joined([joint.factors, unknowns.wall[moved]]),
        origins=np.vstack([joint.origins, np.column_stack([unknowns.plate, unknowns.row])[moved]]),
    )


def _without(joint: Joint, keys: Nodes, summing: Callable[[Nodes], Sum | None]) -> Joint | None:
    """The factors of keys that share none give way to their sums. The keys stay listed."""
    graph, factors, origins = joint.graph, joint.factors, joint.origins
    factor, key = graph.incidence(factors, keys)
    found = summing(graph.sums(len(keys), key, factors[factor]))
    if found is None:
        return None
    kept, source = np.bincount(factor, minlength=len(factors)) == 0, np.zeros(len(keys), int)
    source[key] = factor
    return replace(
        joint,
        factors=joined([factors[kept], found.log_total.nodes(graph)]),
        origins=np.concatenate([origins[kept], origins[source]]),
        derived=joint.derived + Bindings(keys, found.draw.nodes(graph)),
    )


def _without_plate(joint: Joint, keys: Nodes) -> Joint | None:
    """All of a plate's counts go or none, as any that stayed would lose their parents' Gibbs."""
    graph = joint.graph
    colours = colouring(*graph.incidence(joint.factors, keys), len(keys))
    smaller = joint if colours.max() < MOST_ROUNDS else None
    for colour in range(colours.max() + 1):
        going = keys[colours == colour]
        smaller = smaller and _without(smaller, going, partial(closed_sum, smaller, going))
    return smaller


def _in_closed_form(joint: Joint, allowed: Flags) -> Joint:
    graph, unknowns = joint.graph, joint.unknowns
    counts = allowed & joint.marked(is_count) & (sizes(graph, unknowns.node) > 2)
    waiting = [unknowns.node[counts][own] for own in reversed(unknowns[counts].by_plate())]
    while True:
        left = []
        for keys in waiting:
            if smaller := _without_plate(joint, keys):
                joint = smaller
            else:
                left.append(keys)
        if len(left) in (0, len(waiting)):
            return joint
        waiting = left


def _by_tables(joint: Joint, keys: Nodes, budget: float) -> Joint:
    graph = joint.graph

    def summing(local: Nodes) -> Sum | None:
        nonlocal budget
        budget -= sizes(graph, going).max() * len(graph.varying(local, going))
        if budget < 0:
            return None
        densities = _alternatives(graph, local, going)
        return Sum(log_sum_exp(densities), _draw(graph, densities, going))

    for _ in range(MOST_ROUNDS):
        chosen = _next_to_go(graph, joint.factors, keys) if len(keys) else np.zeros(0, bool)
        going, keys = keys[chosen], keys[~chosen]
        smaller = _without(joint, going, summing) if len(going) else None
        if smaller is None:
            break
        joint = smaller
    return joint


def summed_out(joint: Joint, allowed: Flags) -> Joint:
    """The joint with as many of the allowed unknowns summed out as is cheap."""
    graph, unknowns, allowed = joint.graph, joint.unknowns, allowed & joint.discrete
    if not allowed.any():
        return joint
    allowed, budget = _summable(joint, allowed), max(SMALL_DENSITY, GROWTH * len(joint.order))
    too_wide = np.bincount(unknowns.plate, sizes(graph, unknowns.node) > LARGEST_TABLE) > 0
    listed = allowed & ~too_wide[unknowns.plate] & ~_labels_of_many(joint)
    smaller = _in_closed_form(_walls_as_factors(joint), allowed)
    listed &= ~graph.among(unknowns.node, smaller.derived.keys)
    smaller = _by_tables(smaller, unknowns.node[listed], budget)
    held = ~graph.among(unknowns.node, smaller.derived.keys)
    if held.all():
        return joint
    return replace(smaller, unknowns=_within_hulls(graph, smaller.unknowns[held], smaller.derived))
