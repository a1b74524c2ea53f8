"""What a sampler says about itself: its choices and its faults."""

from __future__ import annotations

import numpy as np

from bugs_kernel.algebra.graph import Floats, Nodes
from bugs_kernel.errors import BugsError, Remark
from bugs_kernel.graph import Model
from bugs_kernel.graph.plates import Plate
from bugs_kernel.planner.joint import joined
from bugs_kernel.planner.plan import Plan
from bugs_kernel.sampling.chain import Chain
from bugs_kernel.sampling.records import UpdateChoice

MOST_FAILURES, FEWEST_TO_JUDGE = 10, 200
IMPROPER = (
    "Its posterior is probably improper: the data say nothing about it, or about some combination "
    "of unknowns, and neither does its prior. Give it a proper, less vague prior. If a covariate "
    "is far from zero, as years and times are, subtract its mean."
)


def _elements(model: Model, plan: Plan, keys: Nodes) -> list[tuple[Plate, np.ndarray]]:
    """The elements of each plate that these unknowns are, or are the coordinates of."""
    graph, own = model.graph, plan.joint.unknowns
    replaced = own.plate[
        graph.among(own.node, keys) & graph.among(own.node, plan.joint.coordinates.keys)
    ]
    chosen = np.zeros(len(graph), bool)
    chosen[keys] = chosen[plan.full.unknowns.node[np.isin(plan.full.unknowns.plate, replaced)]] = (
        True
    )
    found = [(plate, plate.elements[chosen[plate.x.data]]) for plate in model.plates]
    return [(plate, elements) for plate, elements in found if len(elements)]


def choices(model: Model, plan: Plan, chains: list[Chain]) -> list[UpdateChoice]:
    extras = [plan.extras[k] for k in sorted({k for chain in chains for k in chain.extras})]
    merged: dict[tuple[str, str, str], list[np.ndarray]] = {}
    for choice in plan.choices + [extra.choice for extra in extras]:
        for plate, elements in _elements(model, plan, choice.keys):
            merged.setdefault((plate.name, choice.method, choice.reason), []).append(elements)
    return [
        UpdateChoice(name, model.describe(name, np.unique(np.concatenate(parts))), method, reason)
        for (name, method, reason), parts in sorted(merged.items(), key=lambda item: item[0][0])
    ]


def frozen_counts(model: Model, plan: Plan, nodes: Nodes, values: Floats) -> Remark | None:
    """Counts that fix one another cannot move singly, and then pass for constants."""
    frozen = []
    for choice in plan.choices:
        # A switch that the data settle never moves either.
        spans = model.graph.upper[choice.keys] - model.graph.lower[choice.keys]
        if choice.method == "slice" and spans.min() > 1.0:
            own = np.flatnonzero(model.graph.among(nodes, choice.keys))
            glimpse = values[:, :: values.shape[1] // FEWEST_TO_JUDGE][:, :, own]
            if len(own) and not np.ptp(glimpse, axis=(0, 1)).any():
                frozen.append(choice.keys)
    if len(frozen) < 2:
        return None
    found = _elements(model, plan, joined(frozen))
    message = (
        f"{_named(model, found)} never moved. Counts that fix one another cannot be updated one at "
        "a time, so do not rely on these results. Define one from the others with '<-'."
    )
    return Remark(message, found[0][0].span, caution=True)


def stuck_block(model: Model, before: Floats, chain: Chain) -> Remark | None:
    """A gradient update that has not moved in a whole run, which would pass for a constant."""
    plan = chain.plan
    for keys in (update.keys for update in chain.updates if update.leaps_slot is not None):
        own = model.graph.positions(keys, plan.joint.unknowns.node)
        if np.allclose(before[own], chain.state[own], rtol=1e-9, atol=0.0):
            found = _elements(model, plan, keys)
            message = (
                f"{_named(model, found)} never moved in one chain or more, so do not rely on these "
                "results. Try other inits, or less vague priors on scales."
            )
            return Remark(message, found[0][0].span, caution=True)
    return None


def _named(model: Model, found: list[tuple[Plate, np.ndarray]]) -> str:
    return ", ".join(model.describe(plate.name, part) for plate, part in found[:5])


def check_health(model: Model, chain: Chain) -> None:
    """Raise if an unknown has left the real numbers, or a normal block has no distribution."""
    plan, lost = chain.plan, ~np.isfinite(chain.state)
    for update in chain.updates:
        stuck = (
            update.failure_slot is not None and chain.memory[update.failure_slot] >= MOST_FAILURES
        )
        if stuck or lost.any():
            with plan.lock:
                gone = plan.graph.among(update.keys, plan.joint.unknowns.node[lost])
                found = _elements(model, plan, update.keys[gone] if lost.any() else update.keys)
            if found:
                names = _named(model, found)
                what = "is no longer a finite number" if lost.any() else "cannot be told apart"
                what = what if lost.any() or len(update.keys) > 1 else "has no distribution"
                raise BugsError(f"{names} {what}.", found[0][0].span, IMPROPER, "Run")
