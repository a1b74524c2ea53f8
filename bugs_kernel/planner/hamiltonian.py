"""The gradient update of a block of smooth continuous unknowns."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from bugs_kernel.algebra.assembly import (
    NO_CODE,
    Code,
    gather,
    instruction,
    padded,
    program,
    scatter,
)
from bugs_kernel.algebra.derivatives import gradient
from bugs_kernel.algebra.graph import Flags, Nodes
from bugs_kernel.algebra.primitives import where
from bugs_kernel.algebra.values import total
from bugs_kernel.engine import hamiltonian as op
from bugs_kernel.planner.approach import approach, stranded
from bugs_kernel.planner.block import Block, Effects
from bugs_kernel.planner.coordinates import Coordinates, coordinates, standardisable
from bugs_kernel.planner.exploring import explore
from bugs_kernel.planner.joint import Joint, Unknowns, joined
from bugs_kernel.planner.slicing import gathered
from bugs_kernel.planner.tuning import tune
from bugs_kernel.planner.updates import Update, Workshop, chained

ALL_DENSE, MOST_DENSE, SMALL_PLATE, NUTS_PERIOD = 32, 100, 60, 7
RULED_OUT = -1e300
COUPLING_PER_NODE = 6  # The metric may cost this many multiplications for each node of the density.


def _dense(own: Unknowns, standardised: Flags, nodes: int) -> Flags:
    """The unknowns whose correlations the metric follows: those of the smallest plates."""
    sizes = np.bincount(own.plate)[own.plate]
    small = ~standardised & (sizes <= (MOST_DENSE if len(own) <= MOST_DENSE else SMALL_PLATE))
    order = np.flatnonzero(small)[np.argsort(sizes[small], kind="stable")]
    dense = np.zeros(len(own), bool)
    dense[order[: min(MOST_DENSE, max(32, COUPLING_PER_NODE * nodes // len(own)))]] = True
    return dense


def _few_and_tangled(joint: Joint, own: Unknowns, standardised: Flags) -> bool:
    """Whether a small block has effects that share observations, and so are correlated."""
    if len(own) > ALL_DENSE or not standardised.any():
        return False
    observations = joint.factors[~joint.graph.among(joint.factors, joint.unknowns.prior)]
    shared = np.bincount(joint.graph.incidence(observations, own.node[standardised])[0])
    return bool(shared.max(initial=0) > 1)


def _density_terms(
    shop: Workshop, own: Unknowns, switches: Nodes, effect_plates: list[Nodes]
) -> Nodes:
    """The block's terms, with the prior of each plate of effects behind a switch for tuning."""
    graph, joint = shop.graph, shop.joint
    terms = joint.touching(own.node)
    terms = terms[~graph.among(terms, own.wall)]  # The coordinates keep within their own limits.
    for switch, priors in zip(switches, effect_plates, strict=True):
        chosen = graph.among(terms, priors)
        prior = total(joint.value(terms[chosen])) * joint.value(switch)
        terms = joined([terms[~chosen], prior.data])
    return terms


def _where_resolved(joint: Joint, density: Nodes, change: Coordinates) -> Nodes:
    """The density, ruled out where an effect's spread is lost in the rounding of its value.

    There every effect equals its prior mean, which would pass for a mode. The penalty is finite,
    so that a path that gets there counts as divergent, and not as having met the model's own wall.
    """
    if not len(change.scales):
        return joined([density])
    sound = total(joint.value(change.sound)) >= len(change.sound)
    return joined([where(sound, joint.value(density), RULED_OUT).data])


def hamiltonian_update(
    shop: Workshop, own: Unknowns, framed: Callable[[Code, Code], Code] = lambda _, move: move
) -> Update:
    """`framed(restart, move)` may put more around each move, all of which are reversible."""
    graph, joint, assembler = shop.graph, shop.joint, shop.assembler
    standardised = standardisable(joint, own)
    dense = _dense(own, standardised, len(joint.order)) | _few_and_tangled(joint, own, standardised)
    order = np.argsort(~dense, kind="stable")
    own, standardised = own[order], standardised[order]
    count, size, columns = len(own), padded(len(own)), int(dense.sum())

    plates = [np.flatnonzero(standardised)[each] for each in own[standardised].by_plate()]
    h, k = graph.inputs(int(standardised.sum())), graph.inputs(int(standardised.sum()))
    switches = graph.inputs(len(plates))
    graph.restrict(joined([h, switches]), 0.0, np.inf, False)
    change = coordinates(joint, own, standardised, joint.value(h), joint.value(k))
    terms = _density_terms(shop, own, switches, [own.prior[plate] for plate in plates])
    terms = graph.substitute(terms, own.node, change.values, cuts=False)
    density = total(
        joint.value(gathered(graph, joined([terms, change.jacobian]), change.free))
    ).data

    live = assembler.place(change.free)
    assembler.allocate(size * (op.COLUMNS + columns - 1))
    settings = assembler.allocate(op.SETTING_SLOTS)
    h_slot, k_slot, switch_slot = (
        assembler.place(h),
        assembler.place(k),
        assembler.place(switches, 1.0),
    )
    slopes = gradient(graph, density, change.free)
    standards = joined([change.shifted, change.scales])
    stages = [slopes[:0], slopes, _where_resolved(joint, density, change), standards]
    prepare, slope, value, standard = assembler.lower(stages, varying=change.free, rough=1)
    find_slope = chained(slope.code, gather(live + op.GRADIENT * size, slope.slots))
    find_value = chained(value.code, scatter(np.array([settings + op.DENSITY]), value.slots))

    header = size, live, shop.stream, settings, columns, op.GRADIENT_PROGRAM + len(find_slope) + 1
    programs = program(find_slope), program(find_value)
    leave = assembler.assign(own.node, change.values)
    evaluate = chained(prepare.code, find_slope, find_value)
    restart = chained(assembler.assign(change.free, change.inverse), evaluate)
    nuts, timed = (
        framed(restart, chained(instruction(kind, header, *programs), leave))
        for kind in (op.NO_U_TURN, op.TIMED_PATH)
    )
    # Timed paths only creep across a plateau that burn-in never saw; NUTS crosses it at once.
    variants = nuts, chained(timed, shop.every(NUTS_PERIOD + count // 8, nuts))
    refresh = NO_CODE
    if shop.depends_on_others(joined([density, change.values])):
        # Other coordinates are kept as they are: going there and back would lose precision.
        moving = standardised | ~(joint.value(own.lower).fixed & joint.value(own.upper).fixed)
        refresh = chained(assembler.assign(change.free[moving], change.inverse[moving]), evaluate)

    effects = Effects(
        np.flatnonzero(standardised), plates, h_slot, k_slot, switch_slot, standard.slots
    )
    probes = programs[0], program(find_slope, find_value, standard.code)
    boxed = (graph.upper[own.lower] > -np.inf) & (graph.lower[own.upper] < np.inf)
    block = Block(
        count, columns, live, settings, program(restart), program(leave), *probes, effects, boxed
    )
    return Update(
        own.node,
        variants,
        refresh,
        restart,
        block.taps,
        partial(tune, block),
        partial(approach, block),
        partial(stranded, block),
        partial(explore, block),
        divergence_slot=settings + op.DIVERGENCES,
        leaps_slot=settings + op.LEAPS,
    )
