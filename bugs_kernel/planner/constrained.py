"""Free coordinates for plates whose values are constrained, such as simplexes and matrices."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bugs_kernel.algebra.values import Value, total
from bugs_kernel.engine import ops
from bugs_kernel.library.constraints import LOG_ODDS
from bugs_kernel.library.records import Constraint
from bugs_kernel.planner.conjugate import conditional
from bugs_kernel.planner.joint import Bindings, Joint, Unknowns, held_rows, joined, per_row, walls
from bugs_kernel.planner.sparse import Indices

LEAST_PLAIN_SHAPE = 0.5


def _unconstrained(
    joint: Joint, index: int, constraint: Constraint | None = None, like: Joint | None = None
) -> Joint:
    """The same posterior, with free coordinates in place of a plate's constrained values.

    They are those of `like`, if it has any for the plate.
    """
    graph, plate, own = joint.graph, held_rows(joint, index), joint.unknowns.plate == index
    family, old = plate.distribution, joint.unknowns[own]
    constraint = constraint or family.constraint
    assert constraint is not None
    from_model = constraint.unconstrain(plate.x, *plate.parameters)
    count, free = from_model.shape
    known = like.unknowns.node[like.unknowns.plate == index] if like else old.node
    inputs = graph.inputs(count * free) if graph.among(known, old.node).all() else known
    u = Value(inputs.reshape(count, free), graph)
    limits = [-np.inf, np.inf]
    if family.discrete:
        limits = [plate.lower.lower.min(), plate.upper.upper.max()]
    graph.restrict(u.data.ravel(), limits[0], limits[1], family.discrete)
    x, jacobian = constraint.constrain(u, *plate.parameters)
    x = x.broadcast_to(plate.x.shape)
    extra = Value.of(jacobian).broadcast_to((count,))
    if family.discrete:
        extra = extra + total(per_row(walls(x, plate.lower, plate.upper)))
    first = np.flatnonzero(np.diff(old.row, prepend=-1))
    centre = family.centre(*plate.parameters) if family.centre else (0.0, 0.0)
    if not family.rank:
        centre = Value.of(centre[0]).reshape(-1, 1), Value.of(centre[1]).reshape(-1, 1)
    columns = [Value.of(v).broadcast_to(u.shape).nodes(graph).ravel() for v in (*limits, *centre)]
    plates, row, prior = (
        np.repeat(column[first], free) for column in (old.plate, old.row, old.prior)
    )
    new = Unknowns(u.data.ravel(), plates, row, *columns, prior, np.zeros(count * free, np.int32))  # type: ignore[call-arg]
    extended = replace(
        joint,
        unknowns=Unknowns.joined([joint.unknowns[~own], new]),
        factors=joined([joint.factors, extra.nodes(graph)]),
        origins=np.concatenate([joint.origins, np.column_stack([old.plate, old.row])[first]]),
        coordinates=joint.coordinates + Bindings(new.node, joined([from_model.nodes(graph)])),
    )
    replaced = graph.op[plate.x.data] == ops.INPUT
    bindings = Bindings(plate.x.data[replaced], x.nodes(graph)[replaced])
    if constraint.total:
        sums, fixed = total(plate.x).data, Value.of(constraint.total(*plate.parameters))
        several = (graph.op[sums] == ops.SUM) & ~graph.among(sums, bindings.keys)
        bindings += Bindings(sums[several], fixed.broadcast_to(sums.shape).nodes(graph)[several])
    return extended.substituted(bindings)


def _present(joint: Joint) -> list[int]:
    return np.flatnonzero(np.bincount(joint.unknowns.plate)).tolist()


def _constrained_plates(joint: Joint, discrete: bool) -> list[int]:
    families = ((index, joint.plates[index].distribution) for index in _present(joint))
    chosen = [k for k, family in families if family.constraint and family.discrete == discrete]
    # What a Wishart scales has to have its free coordinates first.
    return sorted(chosen, key=lambda k: joint.plates[k].distribution.name == "dwish")


def _crowds_one(joint: Joint, index: int) -> bool:
    """Whether a beta plate tells of its second shape through 1 - p, which may round to nothing."""
    plate = joint.plates[index]
    if plate.distribution.name != "dbeta" or plate.bounded:
        return False
    shape = plate.parameters[1]
    return bool((~shape.fixed & (shape.lower < LEAST_PLAIN_SHAPE)).any())


def _scales_hard_effects(joint: Joint, matrix: Indices) -> bool:
    """Whether a matrix is the precision of effects with no exact draw, and so a funnel for them."""
    unknowns = joint.unknowns
    scaled = joint.graph.incidence(unknowns.precision, unknowns.node[matrix])[0]
    return bool(len(scaled)) and joint.degrees(unknowns.node[scaled]).max() > 2


def with_needed_coordinates(joint: Joint) -> Joint:
    """Counts with a fixed sum, and proportions that crowd 1, cannot be held as they are."""
    for index in _constrained_plates(joint, discrete=True):
        joint = _unconstrained(joint, index)
    for index in _present(joint):
        if _crowds_one(joint, index):
            joint = _unconstrained(joint, index, LOG_ODDS)
    return joint


def with_free_coordinates(joint: Joint, asked: NDArray[np.str_], like: Joint | None) -> Joint:
    """Only vectors and matrices with an exact draw stay constrained. `asked` is by plate."""
    for index in _constrained_plates(joint, discrete=False):
        own = np.flatnonzero(joint.unknowns.plate == index)
        exact = asked[index] == "gibbs" or not (asked[index] or _scales_hard_effects(joint, own))
        if not exact or conditional(joint, own) is None:
            joint = _unconstrained(joint, index, like=like)
    return joint


def still_constrained(joint: Joint) -> NDArray[np.bool_]:
    constrained = joint.marked(lambda plate: plate.distribution.constraint)
    return constrained & ~joint.graph.among(joint.unknowns.node, joint.coordinates.keys)
