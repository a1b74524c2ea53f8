"""Gradient paths that carry counts along with the parameters they are tied to.

Each count N becomes a real z = N + u, with u between -1/2 and 1/2, and `round` is left out, which
gives a smooth density close to the true one. A reversible move under that density is then kept or
refused by the ratio of the two, so the posterior stays exact (Christen and Fox 2005). The density
of u slopes as the smooth one does, which leaves only second-order terms in the ratio.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from bugs_kernel.algebra.assembly import Code, execute, program
from bugs_kernel.algebra.derivatives import behind_jumps, gradient
from bugs_kernel.algebra.graph import Flags, Floats, Nodes
from bugs_kernel.algebra.primitives import (
    absolute,
    check,
    expm1,
    floor,
    log,
    log1p,
    minimum,
    where,
)
from bugs_kernel.algebra.store import ZERO
from bugs_kernel.algebra.values import Value, total
from bugs_kernel.engine import ops
from bugs_kernel.planner.constrained import still_constrained
from bugs_kernel.planner.discrete import sizes
from bugs_kernel.planner.hamiltonian import hamiltonian_update
from bugs_kernel.planner.joint import EXPRESSIONS, Bindings, Joint, joined
from bugs_kernel.planner.sparse import components
from bugs_kernel.planner.updates import Update, Window, Workshop, chained, periodic

SLACK, STEEPEST, FINITE = 0.99, 30.0, 1e300


def _roundings(joint: Joint) -> Nodes:
    return joint.order[joint.graph.op[joint.order] == ops.FLOOR]


def relaxable(joint: Joint) -> Flags:
    """Counts that stand in a factorial, and reals that are rounded."""
    graph, order, nodes = joint.graph, joint.order, joint.unknowns.node
    found = ~joint.discrete & graph.among(nodes, graph.order(_roundings(joint)))
    counts = joint.discrete & (sizes(graph, nodes) > 2)
    if counts.any():
        arguments = graph.operand(order[graph.op[order] == ops.LGAMMA])
        linear = graph.among(arguments, order[graph.degrees(order, nodes[counts]) == 1])
        found |= counts & graph.among(nodes, graph.order(arguments[linear]))
    return found


def _smoothing(joint: Joint) -> Bindings:
    """No rounding, and room for a fraction at each wall between whole numbers."""
    graph, order, value, floors = joint.graph, joint.order, joint.value, _roundings(joint)
    walls = order[np.isin(graph.op[order], (ops.REQUIRE, ops.CHECK))]
    below, above = (value(graph.operand(walls, k)) for k in (0, 1))
    whole = below.whole & above.whole
    softer = check(below[whole] - SLACK, above[whole]), value(graph.operand(floors)) - 0.5
    return Bindings(joined([walls[whole], floors]), joined([x.nodes(graph) for x in softer]))


def _members(joint: Joint, smoothing: Bindings, allowed: Flags) -> Flags:
    """The relaxable unknowns, and the smooth ones that are tied to them."""
    graph, unknowns, wanted = joint.graph, joint.unknowns, relaxable(joint) & allowed
    reals = allowed & ~joint.discrete & ~still_constrained(joint) & ~joint.loosely_limited(unknowns)
    while True:
        terms = joined([joint.factors, unknowns.wall[~reals]])
        terms = graph.substitute(terms, smoothing.keys, smoothing.values, deep=True)
        rough = graph.among(unknowns.node, behind_jumps(graph, terms, unknowns.node[reals]))
        if not rough.any():
            break
        reals &= ~rough
    members = reals | (wanted & joint.discrete)
    labels = components(graph, joint.terms, unknowns.node[members])
    members[members] = np.isin(labels, labels[wanted[members]])
    return members


def _relaxed(joint: Joint, members: Flags, smoothing: Bindings) -> Joint:
    """The smooth joint of real copies of the members."""
    graph, own, whole = joint.graph, joint.unknowns[members], joint.discrete[members]
    least, most = (limit[members] for limit in joint.tightest_limits)
    lower = np.where(whole, np.ceil(least) - 0.5, graph.lower[own.node])
    upper = np.where(whole, np.floor(most) + 0.5, graph.upper[own.node])
    copies = graph.inputs(len(own))
    graph.restrict(copies, lower, upper, False)
    moving = graph.among(smoothing.keys, graph.varying(joint.terms, own.node))
    change = Bindings(smoothing.keys[moving], smoothing.values[moving]) + Bindings(own.node, copies)

    def changed(nodes: Nodes) -> Nodes:
        return graph.substitute(nodes, change.keys, change.values, deep=True)

    of_counts = {"lower": graph.constants(lower), "upper": graph.constants(upper)}
    of_counts |= dict.fromkeys(("location", "precision", "wall"), np.full(len(own), ZERO, np.int32))
    columns = {name: changed(getattr(own, name)) for name in EXPRESSIONS}
    columns |= {name: np.where(whole, nodes, columns[name]) for name, nodes in of_counts.items()}
    unknowns = replace(own, node=copies, **columns)
    return replace(joint, unknowns=unknowns, factors=changed(joint.touching(own.node)))


def _tilt(slope: Value) -> Value:
    return where(absolute(slope) <= STEEPEST, slope, 0.0) + 1e-9  # The formulas divide by it.


def relaxed_paths(home: Workshop, allowed: Flags) -> list[Update]:
    joint, graph, value, assembler = home.joint, home.graph, home.joint.value, home.assembler
    smoothing = _smoothing(joint)
    members = _members(joint, smoothing, allowed)
    if not members.any():
        return []
    smooth = _relaxed(joint, members, smoothing)
    shop, keys, copies = home.annex(smooth), joint.unknowns.node[members], smooth.unknowns.node
    whole, start, end = joint.discrete[members], keys.copy(), copies.copy()
    z, weight = value(copies[whole]), -total(value(smooth.factors))
    if whole.any():
        end[whole] = minimum(floor(z + 0.5), graph.upper[keys[whole]]).data
        slopes = gradient(graph, smooth.factors, z.data)
        now, then = (_tilt(value(graph.substitute(slopes, copies, x))) for x in (keys, end))
        within = log1p(shop.random(len(slopes)).uniform() * expm1(now)) / now
        start[whole] = (value(keys[whole]) + (within - 0.5)).data
        weight = weight + total(then * (z - value(end[whole]) + 0.5) - log(expm1(then) / then))
    weight = weight + total(value(graph.substitute(joint.touching(keys), keys, end)))

    before, after, gate = np.split(graph.inputs(3), 3)
    before_slot = assembler.place(joined([before, after, gate]))
    enter = shop.assignment(copies, value(start))
    weigh = shop.assignment(after, weight.reshape(1))
    # A limit may hold in only one branch of a sum. From beyond it there would be no way back.
    lower, upper = (value(limit[whole]) for limit in (smooth.unknowns.lower, smooth.unknowns.upper))
    beyond = (value(keys[whole]) < lower) + (value(keys[whole]) > upper)
    possible = (absolute(value(after)) <= FINITE) * (total(beyond) <= 0.0 if whole.any() else 1.0)
    note = assembler.assign(joined([before, gate]), joined([after, possible.data]))
    kept = log(shop.random(1).uniform()) <= value(after) - value(before)
    judge = shop.assignment(keys, where(kept, value(end), value(keys)))

    def framed(restart: Code, move: Code) -> Code:
        # The gate reaches 2, and opens, only if the smooth density allows the start.
        trial = periodic(2, assembler.slots(gate)[0], chained(restart, move, weigh, judge))
        return chained(enter, weigh, note, trial)

    paths = hamiltonian_update(shop, smooth.unknowns, framed)

    def approach(memory: Floats) -> bool:
        """Wherever the smooth density leads is kept, if the true one allows it."""
        assert paths.approach
        execute(memory, program(enter))
        climbing = paths.approach(memory)
        memory[before_slot] = -np.inf
        execute(memory, program(weigh, judge))
        return climbing

    def tune(memory: Floats, window: Window) -> int:
        assert paths.tune
        if window.number < 0:
            approach(memory)
        return paths.tune(memory, window)

    return [Update(keys, paths.variants, taps=paths.taps, tune=tune, approach=approach)]
