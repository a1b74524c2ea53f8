"""Choosing an update for each unknown of a joint."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from bugs_kernel.algebra.derivatives import behind_jumps
from bugs_kernel.algebra.graph import Flags, Nodes
from bugs_kernel.algebra.store import ZERO
from bugs_kernel.engine import ops
from bugs_kernel.errors import BugsError
from bugs_kernel.planner import discrete
from bugs_kernel.planner.conjugate import Conditional, conditional
from bugs_kernel.planner.constrained import still_constrained
from bugs_kernel.planner.coordinates import SHORT_CHAIN, standardisable
from bugs_kernel.planner.gaussian import Quadratic, gaussian_update, quadratic, quadratic_blocks
from bugs_kernel.planner.hamiltonian import hamiltonian_update
from bugs_kernel.planner.interweaving import interweaving
from bugs_kernel.planner.joint import Unknowns, joined
from bugs_kernel.planner.slicing import slice_update
from bugs_kernel.planner.sparse import Indices, colouring, components
from bugs_kernel.planner.switched import prior_proposals, switched_off
from bugs_kernel.planner.updates import Choice, Extra, Update, Workshop

OVERRIDES = "slice", "gibbs", "nuts"
LARGE_BLOCK, FEW, FEW_SWITCHES, FEW_WALLED = 100, 40, 3, 12
WIDE_COUNT = 64
SWITCHED = "an indicator switches it off, and so changes its scale"
FAMILY_NAMES = {"dgamma": "gamma", "dbeta": "beta", "ddirch": "Dirichlet", "dwish": "Wishart"}


class Chooser:
    """Updates of all the workshop's unknowns but the `held` ones. `asked` is by plate."""

    def __init__(self, shop: Workshop, asked: NDArray[np.str_], held: Flags) -> None:
        self.shop, self.joint, self.graph, self._asked = shop, shop.joint, shop.graph, asked
        self.choices: list[Choice] = []
        self.updates: list[Update] = []
        self.extras: list[Extra] = []
        self._choose_continuous(~self.joint.discrete)
        self._choose_singly(self.joint.discrete & ~held, "it is discrete")

    def _add(self, update: Update, method: str, reason: str) -> None:
        self.updates.append(update)
        self.choices.append(Choice(update.keys, method, reason))

    def _offer(self, watched: int, method: str, build: Callable[[], list[Update]]) -> None:
        choice = Choice(np.array([watched], np.int32), method, "it mixed slowly in burn-in")
        self.extras.append(Extra(choice, build))

    def _asks(self, *methods: str) -> Flags:
        by_plate = np.array([asked in methods for asked in self._asked], bool)
        return by_plate[self.joint.unknowns.plate]

    def _smooth(self, candidates: Flags) -> Flags:
        """Those in which the density has no jump, given that they keep within their own limits."""
        joint, unknowns = self.joint, self.joint.unknowns
        smooth = candidates & ~joint.behind_cuts & ~joint.loosely_limited(unknowns)
        while smooth.any():
            terms = joined([joint.factors, unknowns.wall[~smooth]])
            rough = behind_jumps(self.graph, terms, unknowns.node[smooth])
            lost = self.graph.among(unknowns.node, rough)
            smooth = smooth & ~lost
            if not (unknowns.wall[lost] != ZERO).any():
                break
        return smooth

    def _choose_continuous(self, waiting: Flags) -> None:
        joint, unknowns = self.joint, self.joint.unknowns
        exact = waiting & ~self._asks("slice", "nuts")
        blocks = quadratic_blocks(joint, exact & ~joint.behind_cuts)
        normal = np.zeros(len(unknowns), bool)
        normal[joined(blocks)] = True
        conjugate: list[tuple[Indices, Conditional]] = []
        for own in unknowns.by_plate():
            found = conditional(joint, own) if (exact & ~normal)[own].all() else None
            if found is not None:
                conjugate.append((own, found))
        smooth = self._smooth(waiting & ~self._asks("slice", "gibbs") & ~still_constrained(joint))
        self._refuse_rough(self._asks("nuts") & ~smooth)
        switched = switched_off(joint, exact & ~normal)
        smooth &= ~switched  # No one step size suits both its states.
        hard = smooth & ~normal
        hard[joined([own for own, _ in conjugate])] = False

        drawn: list[tuple[Indices, Quadratic]] = []
        for block in blocks:
            keys = unknowns.node[block]
            form = (
                None
                if self._entangled(block, hard)
                else quadratic(joint, keys, joint.touching(keys))
            )
            if form is None:
                hard[block] = smooth[block]
            else:
                drawn.append((block, form))
                smooth[block] = False
        mixture = discrete.chosen_by_labels(joint, joined([own for own, _ in conjugate]))
        together = self._gradient_block(smooth, hard, keep_exact=bool(drawn) or mixture)
        waiting = waiting & ~together
        for block, form in drawn:
            reason = "the density is normal in it" + (", jointly with others" * (len(block) > 1))
            self._add(gaussian_update(self.shop, form), "conjugate normal", reason)
            waiting[block] = False
        for own, found in conjugate:
            name = FAMILY_NAMES[found.family]
            if waiting[own].all():
                [update] = self._drawn(found)
                self._add(update, f"conjugate {name}", f"its full conditional is {name}")
                waiting[own] = False
            elif together[own].all():
                # Under a small shape, effects spread over decades that a path crosses slowly.
                above = self.graph.among(unknowns.node, self.graph.order(unknowns.precision[own]))
                build = partial(self._drawn, found)
                for key in unknowns.node[above & together][:FEW_SWITCHES]:
                    self._offer(key, "exact draws of its effects", build)
        if together.any():
            reason = "the density is smooth in it, but has no exact draw"
            self._add(hamiltonian_update(self.shop, unknowns[together]), "NUTS", reason)
        self._choose_singly(waiting & smooth, "no other smooth unknown is tied to it")
        self._choose_singly(
            waiting & ~smooth & ~switched, "the density may jump in it, or a cut hides it"
        )
        if (switched := switched & waiting).any():
            self._choose_singly(switched, SWITCHED)
            for update in prior_proposals(self.shop, unknowns[switched]):
                self._add(update, "prior proposals", SWITCHED)
        for _, form in drawn:
            self._offer_interweaving(form, joint.touching(form.keys), form.keys)
        if together.any():
            self._offer_slices(unknowns[together])
        if together.sum() > SHORT_CHAIN:
            self._offer_for_chains(unknowns[together])

    def _drawn(self, found: Conditional) -> list[Update]:
        return [self.shop.draw(found.keys, found.draw(self.graph))]

    def _refuse_rough(self, refused: Flags) -> None:
        if refused.any():
            plate = self.joint.plates[self.joint.unknowns.plate[refused][0]]
            message = (
                f"NUTS cannot update '{plate.name}': it is discrete, or the density jumps in it."
            )
            raise BugsError(message, plate.span, 'Ask for "slice" or "gibbs" instead.', "Command")

    def _entangled(self, block: Indices, hard: Flags) -> bool:
        """Whether unknowns with no exact draw sit in the block's means, not just its precisions."""
        if not hard.any():
            return False
        graph, order, nodes = self.graph, self.joint.order, self.joint.unknowns.node
        linear = order[graph.degrees(order, nodes[block]) == 1]
        inside = graph.among(nodes[hard], graph.order(linear, cuts=False)).sum()
        return bool(inside) and not (len(block) > LARGE_BLOCK and len(block) > 10 * inside)

    def _gradient_block(self, smooth: Flags, hard: Flags, keep_exact: bool) -> Flags:
        """Unknowns with no exact draw, and smooth ones tied to them, unless they stand alone."""
        together = np.zeros(len(smooth), bool)
        if hard.any():
            members = hard if keep_exact else smooth
            labels = components(self.graph, self.joint.terms, self.joint.unknowns.node[members])
            wanted = np.bincount(labels, hard[members]) > 0
            asked = self._asks("nuts")[members]
            together[members] = (wanted & (np.bincount(labels) > 1))[labels] | asked
        return together

    def _choose_singly(self, chosen: Flags, reason: str) -> None:
        """Updates of one scalar at a time, for as many at once as share no factor."""
        if not chosen.any():
            return
        joint, own = self.joint, self.joint.unknowns[chosen]
        whole, sliced = bool(joint.discrete[chosen][0]), self._asks("slice")[chosen]
        colours = colouring(*self.graph.incidence(joint.terms, own.node), len(own))
        sizes = np.minimum(discrete.sizes(self.graph, own.node), 2 * discrete.MOST_VALUES)
        # A count with a wide range has one mode, which a few slices find. A category may have more.
        wide = whole & (sizes > WIDE_COUNT) & joint.marked(discrete.is_count, own)
        kinds = np.ceil(np.log2(sizes) / 2).astype(int) if whole else own.plate
        groups = (colours * (kinds.max() + 1) + kinds) * 3 + np.where(sliced, 2, wide)
        order = np.argsort(groups, kind="stable")
        for group in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
            asked = sliced[group[0]]
            listed = whole and not asked and not wide[group[0]]
            update = discrete.enumeration(self.shop, own.node[group]) if listed else None
            if update is not None:
                self._add(update, "enumeration", "it has few values")
            else:
                update = slice_update(self.shop, own[group], whole)
                self._add(update, "slice", "it was asked for" if asked else reason)

    def _offer_interweaving(self, block: Quadratic | Unknowns, terms: Nodes, keys: Nodes) -> None:
        """Each of the few other scalars in the terms may come to move together with the block."""
        joint, unknowns = self.joint, self.joint.unknowns
        scalar = joint.marked(lambda plate: plate.distribution.rank == 0)
        tied = self.graph.among(unknowns.node, self.graph.order(terms)) & scalar
        tied &= ~self.graph.among(unknowns.node, keys) & ~self._asks(*OVERRIDES)
        tied &= np.bincount(unknowns.plate)[unknowns.plate] <= FEW
        if (tied & joint.discrete).sum() > FEW_SWITCHES:
            tied &= ~joint.discrete
        if tied.sum() <= FEW and not joint.behind_cuts.any():
            for k in np.flatnonzero(tied):
                build = partial(interweaving, self.shop, int(k), block)
                self._offer(unknowns.node[k], "interweaving", build)

    def _offer_slices(self, own: Unknowns) -> None:
        """A gradient gives no sign of a wall, such as that of a risk a + b x that must exceed 0."""
        graph, order = self.graph, self.joint.order
        own = own[np.bincount(own.plate)[own.plate] <= FEW_WALLED]
        tests = order[(graph.op[order] == ops.CHECK) | (graph.op[order] == ops.REQUIRE)]
        tests = tests[~graph.among(tests, own.wall)]
        walled = np.flatnonzero(graph.among(own.node, graph.order(tests, cuts=False)))
        for k in walled if len(walled) <= FEW_WALLED else ():
            self._offer(own.node[k], "slice", partial(self._sliced, own[k : k + 1]))

    def _sliced(self, own: Unknowns) -> list[Update]:
        return [slice_update(self.shop, own, False)]

    def _offer_for_chains(self, own: Unknowns) -> None:
        """For chains of normal effects that are not standardised one by one."""
        joint = self.joint
        normal = joint.marked(lambda plate: plate.distribution.name == "dnorm", own)
        free = (self.graph.upper[own.lower] == -np.inf) & (self.graph.lower[own.upper] == np.inf)
        chained = own[
            normal & free & ~joint.value(own.location).fixed & ~standardisable(joint, own)
        ]
        if len(chained):
            self._offer_interweaving(chained, chained.prior, chained.node)
