"""Unknowns that an indicator switches off, such as a coefficient left out of a regression.

While off, such a node has only its prior, which may be far wider than any tuned step. So it also
gets proposals from its prior, kept by the likelihood ratio: an exact draw whenever it is off.
"""

from __future__ import annotations

import numpy as np

from bugs_kernel.algebra.graph import Flags, Nodes
from bugs_kernel.algebra.primitives import log, where
from bugs_kernel.algebra.store import ZERO
from bugs_kernel.engine import ops
from bugs_kernel.graph.plates import Plate
from bugs_kernel.planner.block import signs
from bugs_kernel.planner.joint import Joint, Unknowns, joined
from bugs_kernel.planner.sparse import colouring
from bugs_kernel.planner.updates import Update, Workshop, chained

GROUPS_A_SWEEP = 12  # Each costs a pass over the data that it shares with the others.


def _has_plain_prior(plate: Plate) -> bool:
    return not (plate.distribution.rank or plate.censored)


def _has_children(joint: Joint, own: Unknowns, off: Nodes) -> Flags:
    """Whether any term but its prior still depends on each, when these switches are 0."""
    graph, order = joint.graph, joint.order
    # Data that need a switch to be on would turn whole terms into minus infinity.
    tests = order[graph.op[order] == ops.REQUIRE]
    keys = joined([off, tests[graph.among(graph.operand(tests, 1), off)]])
    terms = graph.substitute(joint.factors, keys, np.full(len(keys), ZERO, np.int32))
    term, key = graph.incidence(terms, own.node)
    return np.bincount(key, joint.factors[term] != own.prior[key], len(own)) > 0


def switched_off(joint: Joint, allowed: Flags) -> Flags:
    """The allowed reals that one held switch leaves with only their priors."""
    graph, nodes = joint.graph, joint.unknowns.node
    switches = nodes[joint.discrete & (graph.lower[nodes] == 0) & (graph.upper[nodes] == 1)]
    found = np.zeros(len(nodes), bool)
    if len(switches) and not joint.behind_cuts.any():
        found = allowed & joint.marked(_has_plain_prior)
        found &= ~graph.among(nodes, joint.coordinates.keys)
    if found.any():
        # A node that rests on many switches outlasts the loss of either half of them.
        half, own = signs(1, len(switches))[0] > 0, joint.unknowns[found]
        first, second = (_has_children(joint, own, switches[part]) for part in (half, ~half))
        found[found] = first != second
    return found


def _prior_draws(joint: Joint, own: Unknowns) -> Nodes | None:
    """For unknowns of one plate."""
    plate = joint.plates[own.plate[0]].rows(own.row.astype(np.intp))
    draws = plate.draw()
    if draws is None:
        return None
    nodes = draws.broadcast_to(plate.x.shape).nodes(joint.graph)
    return joint.graph.substitute(nodes, joint.derived.keys, joint.derived.values, deep=True)


def prior_proposals(shop: Workshop, own: Unknowns) -> list[Update]:
    joint, graph, value = shop.joint, shop.graph, shop.joint.value
    moved, pieces = [], []
    colours = colouring(*graph.incidence(joint.terms, own.node), len(own))
    groups = colours * len(joint.plates) + own.plate
    for group in np.unique(groups):
        these = own[groups == group]
        keys, draws = these.node, _prior_draws(joint, these)
        if draws is None:
            continue
        terms = joint.touching(keys)
        term, key = graph.incidence(terms, keys)
        others = terms[term] != these.prior[key]
        local = graph.sums(len(keys), key[others], terms[term[others]])
        gain = value(graph.substitute(local, keys, draws)) - value(local)
        kept = (log(shop.random(len(keys)).uniform()) <= gain) * (gain < np.inf)
        moved.append(keys)
        pieces.append(shop.assignment(keys, where(kept, value(draws), value(keys))))
    period = 1 + len(pieces) // GROUPS_A_SWEEP
    return [Update(joined(moved), (shop.every(period, chained(*pieces)),))] if pieces else []
