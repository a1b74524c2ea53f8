"""A model's sweep: what is simulated or summed out, the updates, and what burn-in may add."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
from numpy.typing import NDArray

from bugs_kernel.algebra.graph import Nodes
from bugs_kernel.errors import BugsError
from bugs_kernel.graph import Model
from bugs_kernel.planner import cuts, discrete
from bugs_kernel.planner.choosing import OVERRIDES, Chooser
from bugs_kernel.planner.constrained import with_free_coordinates, with_needed_coordinates
from bugs_kernel.planner.forward import joint_of
from bugs_kernel.planner.gibbs import gibbs_sweep
from bugs_kernel.planner.joint import Joint, joined
from bugs_kernel.planner.relaxing import relaxable, relaxed_paths
from bugs_kernel.planner.rescue import Rescue
from bugs_kernel.planner.updates import Choice, Extra, Update, Workshop

LARGEST_CONTESTED = 300_000  # Nodes. Planning a larger model twice would not pay.
SIMULATED = "no data depend on it, so it is simulated"
REDRAWN = "its sum is cheap; it is redrawn exactly when monitored"
WON = "they mixed faster for their cost in burn-in"


class Plan:
    """`full` is the joint before anything was summed out or replaced.

    The first of the `extras` each watch one slot. `gibbs` and `relaxed` are the places there of
    two that must win a contest, if they are on offer.
    """

    def __init__(
        self, model: Model, overrides: Mapping[str, str], hold_discrete: bool = False
    ) -> None:
        self.graph, asked = model.graph, _asked_of_plates(model, overrides)
        self.full, self.forward = joint_of(self.graph, model.plates, asked == "slice")
        self.unsummed = joint = with_needed_coordinates(self.full)
        # Gibbs draws need the discrete states that make them conjugate.
        if "gibbs" not in asked:
            joint = discrete.summed_out(joint, (asked == "")[joint.unknowns.plate])
        self.joint = with_free_coordinates(joint, asked, None)
        self.shop = Workshop(self.joint)
        chooser = Chooser(self.shop, asked, self.joint.discrete & hold_discrete)
        self.updates, self.extras = chooser.updates, chooser.extras
        self.choices = [
            Choice(self.forward.keys, "forward", SIMULATED),
            Choice(self._summed(joint), "summed out", REDRAWN),
            *chooser.choices,
        ]
        self.watched_slots = self.shop.assembler.slots(joined([e.choice.keys for e in self.extras]))
        self.lagging: list[Update] = []
        self.gibbs: int | None = None
        self.relaxed: int | None = None
        if self.joint.behind_cuts.any():
            self.updates = cuts.in_turn(self.joint, self.updates)
            self.lagging = cuts.lagging(self.joint, self.updates)
        elif "nuts" not in asked and len(self.joint.order) <= LARGEST_CONTESTED:
            self._offer_rivals(asked)
        self.has_overlaps = np.bincount(joined([u.keys for u in self.updates])).max(initial=0) > 1
        self.needs_tuning = bool(self.extras) or any(update.tune for update in self.updates)
        self.built: dict[int, list[Update]] = {}
        self._rescues: dict[Update, Rescue] = {}
        self.lock = threading.RLock()

    def _summed(self, joint: Joint) -> Nodes:
        """The model's own nodes that the joint has summed out."""
        before, full = self.unsummed.unknowns, self.full.unknowns
        summed = before[~self.graph.among(before.node, joint.unknowns.node)]
        replaced = summed.plate[self.graph.among(summed.node, joint.coordinates.keys)]
        return joined([summed.node, full.node[np.isin(full.plate, replaced)]])

    def _offer_rivals(self, asked: NDArray[np.str_]) -> None:
        def offer(keys: Nodes, method: str, build: Callable[[], list[Update]]) -> int:
            self.extras.append(Extra(Choice(keys, method, WON), build))
            return len(self.extras) - 1

        graded = joined([u.keys for u in self.updates if u.leaps_slot is not None])
        if len(graded) and len(self.full.unknowns) <= LARGEST_CONTESTED:
            build = partial(gibbs_sweep, self.shop, self.unsummed, asked == "slice")
            self.gibbs = offer(graded, "Gibbs sweeps", build)
        unasked = (asked == "")[self.joint.unknowns.plate]
        counts = self.joint.unknowns.node[relaxable(self.joint) & unasked]
        if len(counts):
            self.relaxed = offer(
                counts, "relaxed paths", partial(relaxed_paths, self.shop, unasked)
            )

    def extra_updates(self, extra: int) -> list[Update]:
        """Chains ask from their own threads, and share what is built."""
        with self.lock:
            if extra not in self.built:
                self.built[extra] = self.extras[extra].build()
            return self.built[extra]

    def rescue(self, update: Update) -> Rescue:
        with self.lock:
            if update not in self._rescues:
                self._rescues[update] = Rescue(self.shop, update.keys)
            return self._rescues[update]


def _asked_of_plates(model: Model, overrides: Mapping[str, str]) -> np.ndarray:
    names = sorted({plate.name for plate in model.plates})
    for name, method in overrides.items():
        if name != "*" and name not in names:
            hint = f'The stochastic nodes are {", ".join(names)}; "*" stands for all of them.'
            raise BugsError(f"'{name}' has no update to choose.", hint=hint, kind="Command")
        if method not in OVERRIDES:
            hint = 'The choices are "slice", "gibbs" (an exact draw where there is one) and "nuts".'
            raise BugsError(f"{method!r} is not an update.", hint=hint, kind="Command")

    def asked(name: str, discrete: bool) -> str:
        general = overrides.get("*", "")
        return overrides.get(name, "" if discrete and general == "nuts" else general)

    return np.array(
        [asked(plate.name, plate.distribution.discrete) for plate in model.plates], "U8"
    )
