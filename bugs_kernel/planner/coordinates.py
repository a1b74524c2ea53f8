"""Free coordinates for unknowns that have limits, or whose prior other unknowns place and scale.

A random effect is written `m + s u`, where m and s are its mean and sd given its prior and a
normal stand-in for its likelihood, with precision h and pull k. With h = 0 that is the non-centred
form, and with large h the centred one, so tuning h and k gives each effect the form that suits it.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bugs_kernel.algebra.graph import Flags, Nodes
from bugs_kernel.algebra.primitives import (
    absolute,
    exp,
    ilogit,
    log,
    maximum,
    softplus,
    sqrt,
    where,
)
from bugs_kernel.algebra.store import ZERO
from bugs_kernel.algebra.values import Like, Value, blend
from bugs_kernel.engine.random import TINY
from bugs_kernel.graph.plates import Plate
from bugs_kernel.planner.joint import Joint, Unknowns, joined

SHORT_CHAIN, LONGEST_CHAIN = 12, 64
RESOLUTION, LEAST_ROOM, LEAST_SD = 1e-13, 1e-6, 1e-100


@dataclass(frozen=True)
class Coordinates:
    """`values` and `jacobian` are in terms of `free`; `inverse` gives `free` from the unknowns.

    `shifted` are the standardised effects on the real line, and `scales` their s. Each of `sound`
    is 1 for as long as rounding has not swallowed an effect's spread.
    """

    free: Nodes
    values: Nodes
    jacobian: Nodes
    inverse: Nodes
    shifted: Nodes
    scales: Nodes
    sound: Nodes


def _keeps_its_centre(plate: Plate) -> bool:
    """Whether a centre still means something under limits. One of log x does not, far out."""
    family = plate.distribution
    return not family.rank and family.name not in ("dgamma", "dlnorm")


def _room(distance: Value) -> Value:
    """Roughly how many sds a truncated normal lies inside its limit, from how far its mean is."""
    root = sqrt(distance * distance + 2.0)
    return where(distance >= 0.0, 0.5 * (root + distance), 1.0 / (root - distance))


def _centres(joint: Joint, own: Unknowns) -> tuple[Value, Value, Nodes]:
    """Each prior's location and precision, on the scale that frees the node from its limits.

    Also tests, each 1 for as long as rounding leaves a truncated density any meaning.
    """
    graph, locations, precisions = joint.graph, own.location.copy(), own.precision.copy()
    sound = []
    for rows in own.by_plate():
        plate = joint.plates[own.plate[rows[0]]]
        if not plate.bounded:
            continue
        columns = locations, precisions, own.lower, own.upper
        mean, precision, lower, upper = (joint.value(column[rows]) for column in columns)
        sd = 1.0 / sqrt(precision)
        if plate.distribution.name == "dbeta":
            mean, sd = ilogit(mean), sd * ilogit(mean) * ilogit(-mean)
        has_lower, has_upper = lower.upper > -np.inf, upper.lower < np.inf
        below, above = _room((mean - lower) / sd), _room((upper - mean) / sd)
        nearest = blend(has_lower, below, above)
        location = blend(has_lower & has_upper, log(below) - log(above), log(sd) + log(nearest))
        room = blend(has_lower & has_upper, below * above / (below + above), nearest)
        limited = has_lower | has_upper
        locations[rows[limited]] = location.nodes(graph)[limited]
        precisions[rows[limited]] = (0.5 + room * room).nodes(graph)[limited]
        sound.append(((room >= LEAST_ROOM) * (sd >= LEAST_SD)).nodes(graph)[limited])
    return joint.value(locations), joint.value(precisions), joined(sound)


def _chains_allow(joint: Joint, effects: Unknowns) -> Flags:
    """In a chain each effect waits for the one before, so it must not be long.

    One that extrapolates from two earlier effects would also magnify each move along its length.
    """
    graph = joint.graph
    centres = (joint.value(effects.location) + joint.value(effects.precision)).data
    order = graph.order(centres, cuts=False)
    places = graph.positions(centres, order)

    def children(parents: Flags) -> Flags:
        return graph.degrees(order, effects.node[parents])[places] > 0

    depths, allowed = np.zeros(len(effects), int), np.ones(len(effects), bool)
    for depth in range(LONGEST_CHAIN + 1):
        deeper = children(depths == depth)
        if not deeper.any():
            break
        depths += deeper
    for plate in effects.by_plate() if depths.any() else ():
        own, depth = effects.plate == effects.plate[plate[0]], depths[plate].max()
        if joint.plates[effects.plate[plate[0]]].bounded:  # Limits make each link dear.
            allowed[plate] = depth <= SHORT_CHAIN and not children(own)[plate].any()
        elif depth > SHORT_CHAIN:
            alternate = own & (depths % 2 == 0)
            allowed[plate] = depth <= LONGEST_CHAIN and not children(alternate)[alternate].any()
    return allowed


def standardisable(joint: Joint, own: Unknowns) -> Flags:
    """Which of these unknowns have a prior whose centre or scale is itself unknown."""
    bounded = joint.marked(lambda plate: plate.bounded, own)
    plain = ~(bounded & ~joint.marked(_keeps_its_centre, own))
    moving = ~(joint.value(own.location).fixed & joint.value(own.precision).fixed)
    chosen = plain & moving & (own.precision != ZERO)
    if chosen.sum() > SHORT_CHAIN or (chosen & bounded).any():
        chosen[chosen] = _chains_allow(joint, own[chosen])
    return chosen


def coordinates(
    joint: Joint, own: Unknowns, standardised: Flags, h: Like = 0.0, k: Like = 0.0
) -> Coordinates:
    graph, value = joint.graph, joint.value
    free = graph.inputs(len(own))
    line, back, jacobian = free.copy(), own.node.copy(), [free[:0]]
    has_lower, has_upper = graph.upper[own.lower] > -np.inf, graph.lower[own.upper] < np.inf
    scale, sound = value(free[:0]), free[:0]
    if standardised.any():
        location, precision, sound = _centres(joint, own[standardised])
        variance = 1.0 / (precision + h)
        scale, middle = sqrt(variance), (precision * location + k) * variance
        line[standardised] = (middle + scale * value(free[standardised])).data
        jacobian.append(log(scale).nodes(graph))
        sound = joined([sound, (RESOLUTION * absolute(value(line[standardised])) <= scale).data])
    values = line.copy()
    for chosen in has_lower & has_upper, has_lower & ~has_upper, has_upper & ~has_lower:
        if not chosen.any():
            continue
        v, x = value(line[chosen]), value(own.node[chosen])
        lower, upper = value(own.lower[chosen]).folded(), value(own.upper[chosen]).folded()
        if has_lower[chosen][0] and has_upper[chosen][0]:
            width = upper - lower
            forward, stretch = lower + width * ilogit(v), log(width) + v - 2.0 * softplus(v)
            backward = log(maximum(x - lower, TINY)) - log(maximum(upper - x, 1e-17 * width))
        else:
            limit, sign = (lower, 1.0) if has_lower[chosen][0] else (upper, -1.0)
            forward, stretch = limit + sign * exp(v), v
            backward = log(maximum(sign * (x - limit), TINY))
        values[chosen], back[chosen] = forward.data, backward.data
        jacobian.append(stretch.data)
    if standardised.any():
        back[standardised] = ((value(back[standardised]) - middle) / scale).data
    parts = [values, joined(jacobian), line[standardised], joined([scale.nodes(graph)]), sound]
    resolved = graph.substitute(joined(parts), own.node, values, cuts=False, deep=True)
    values, terms, *standards = np.split(resolved, np.cumsum([len(p) for p in parts[:-1]]))
    return Coordinates(free, values, terms, back, *standards)
