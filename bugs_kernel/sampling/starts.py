"""Finding a start that the model and the data allow, for each chain."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from bugs_kernel.algebra.assembly import (
    Assembler,
    Code,
    Slots,
    evaluate,
    execute,
    program,
    seed_stream,
)
from bugs_kernel.algebra.graph import Cycle, Flags, Floats, Graph, Nodes
from bugs_kernel.algebra.primitives import equal, where
from bugs_kernel.algebra.values import Value
from bugs_kernel.engine import ops
from bugs_kernel.engine.random import STREAM_WORDS
from bugs_kernel.errors import BugsError, Remark
from bugs_kernel.graph import Model
from bugs_kernel.language.syntax import DataSet
from bugs_kernel.planner.joint import Joint, joined
from bugs_kernel.planner.relaxing import relaxable
from bugs_kernel.sampling.guesses import guesses

FRESH_TRIES, MOST_ROUNDS, MOST_WORK = 4, 3000, 100_000_000
COUNT_TRIES, SMALL_CHECK = 60, 50_000
NEARBY_ROUNDS, NAMES_SHOWN = 30, 5


def _tame(graph: Graph, inputs: Nodes) -> Floats:
    return np.clip(1.0, graph.lower[inputs], graph.upper[inputs])


def _first_values(joint: Joint, wanted: Flags, known: Value) -> Nodes:
    """The known value of each wanted unknown, or else a guess from those of its parents."""
    graph, own, guessed = joint.graph, joint.unknowns[wanted], guesses(joint, wanted)
    while True:
        chosen = where(equal(known, known), known, joint.value(guessed)).data
        try:
            return graph.substitute(chosen, own.node, chosen, cuts=False, deep=True)
        except Cycle as cycle:  # The parts of an observed sum may be their own parents.
            circular = np.isin(own.plate, own.plate[graph.among(own.node, cycle.keys)])
            guessed[circular] = graph.constants(_tame(graph, own.node[circular]))


class Starter:
    """Starts for `joint`, whose unknowns stand for those of `full`."""

    def __init__(self, model: Model, full: Joint, joint: Joint, inits: list[DataSet]) -> None:
        self.model, self.full, self.joint, graph = model, full, joint, model.graph
        self.given = [self._given(each) for each in inits]
        nodes, coordinates = full.unknowns.node, joint.coordinates
        assembler = Assembler(graph, densities=True)
        self._stream = assembler.allocate(STREAM_WORDS)
        assembler.place(joined([nodes, coordinates.keys]))
        self._own, self._state = assembler.slots(nodes), assembler.slots(joint.unknowns.node)

        missing = np.isnan([values for values, _ in self.given]).any(axis=0)
        roots = joined([joint.unknowns.node, coordinates.values])
        held = graph.among(nodes, graph.order(roots, nodes, full.unknowns.prior, cycles=True))
        steps = (
            [assembler.assign(coordinates.keys, coordinates.values)]
            if len(coordinates.keys)
            else []
        )
        if (missing & held).any():
            wanted = (np.bincount(full.unknowns.plate, missing & held) > 0)[full.unknowns.plate]
            known = full.value(graph.inputs(int(wanted.sum())))
            assembler.place(known.data)
            self._wanted, self._known = wanted, assembler.slots(known.data)
            chosen = _first_values(full, wanted, known)
            steps.insert(0, assembler.assign(nodes[wanted], chosen, self._stream))
        else:
            self._wanted, self._known = np.zeros(len(nodes), bool), self._own[:0]
        self._guess = program(*steps)
        self._counts = joint.discrete & relaxable(joint)
        [check] = assembler.lower(
            [joined([joint.terms, joint.unknowns.lower, joint.unknowns.upper])]
        )
        self._check, self._assembler = program(check.code), assembler
        self._terms, self._lower, self._upper = np.split(
            check.slots, len(joint.terms) + np.array([0, len(self._state)])
        )

    def _given(self, inits: DataSet) -> tuple[Floats, Flags]:
        """The user's value for each unknown, but for those on a boundary, and which those are."""
        graph, nodes = self.model.graph, self.full.unknowns.node
        keys, numbers = self.model.initial_values(inits)
        values = np.append(numbers, np.nan)[graph.positions(nodes, keys)]
        at_limit = ~self.full.discrete & (
            (values == graph.lower[nodes]) | (values == graph.upper[nodes])
        )
        at_limit &= graph.lower[nodes] < graph.upper[nodes]
        return np.where(at_limit, np.nan, values), at_limit

    def _impossible(self, memory: Floats) -> Flags:
        execute(memory, self._check)
        return ~np.isfinite(memory[self._terms])

    def _best_guess(self, memory: Floats) -> bool:
        """Leave a start in the memory, and say whether it is possible.

        The first possible one serves, except for counts: those that feed one another may die out or
        explode, and single steps would take very long to bring them back.
        """
        choosy = self._counts.any() and len(self._check) < SMALL_CHECK
        best, best_rank = memory, (-np.inf, -np.inf)
        for _ in range(1 if not self._wanted.any() else COUNT_TRIES if choosy else FRESH_TRIES):
            execute(memory, self._guess)
            bad = self._impossible(memory)
            if not choosy and not bad.any():
                return True
            rank = -float(bad.sum()), float(memory[self._terms][~bad].sum())
            if choosy and rank > best_rank:
                best, best_rank = memory.copy(), rank
        memory[:] = best
        return best_rank[0] == 0.0

    def start(
        self, which: int, seed: np.random.SeedSequence, advice: Floats | None = None
    ) -> tuple[Floats, Remark | None]:
        """Values for the joint's unknowns from one list of inits, and a note if any had to move.

        `advice` has values for the unknowns of `full`, which serve where the inits have none.
        """
        (given, moved), memory = self.given[which], self._assembler.memory()
        seed_stream(memory, self._stream, seed)
        known = given if advice is None else np.where(np.isnan(given), advice, given)
        memory[self._own], memory[self._known] = np.nan_to_num(known), known[self._wanted]
        if not self._best_guess(memory):
            fixed = ~np.isnan(np.append(given, np.nan))
            fixed = fixed[
                self.model.graph.positions(self.joint.unknowns.node, self.full.unknowns.node)
            ]
            self._try_sorting(memory, fixed)
            _ = self._comparisons  # Its code needs more memory.
            memory = self._assembler.memory(memory)
            if not self._repair(memory, fixed, np.random.default_rng(seed)):
                raise self._explanation(memory, seed)
            moved = moved | (np.abs(memory[self._own] - given) > 0)
        return memory[self._state], self._note(moved)

    @cached_property
    def _incidence(self) -> tuple[np.ndarray, np.ndarray]:
        return self.joint.graph.incidence(self.joint.terms, self.joint.unknowns.node)

    @cached_property
    def _comparisons(self) -> tuple[Code, Slots, np.ndarray, np.ndarray]:
        """Code for the excess of a over b in each a <= b that the density tests, and incidence."""
        graph, order, value = self.joint.graph, self.joint.order, self.joint.value
        tests = order[np.isin(graph.op[order], (ops.REQUIRE, ops.CHECK))]
        # The log of a step is a test that the step is 1.
        steps = graph.operand(tests, 1)
        tests = np.where(graph.op[steps] == ops.AT_MOST, steps, tests)
        excess = (value(graph.operand(tests, 0)) - value(graph.operand(tests, 1))).data
        [stage] = self._assembler.lower([excess])
        return program(stage.code), stage.slots, *graph.incidence(excess, self.joint.unknowns.node)

    def _shortfalls(self, memory: Floats) -> Floats:
        """For each unknown, how badly the comparisons that it is part of fail."""
        code, slots, test, key = self._comparisons
        execute(memory, code)
        excess = np.log1p(np.maximum(np.nan_to_num(memory[slots], nan=1e300), 0.0))
        return np.bincount(key, excess[test], len(self._state)).astype(float)

    def _try_sorting(self, memory: Floats, fixed: Flags) -> None:
        """Cut points must be in order, which random changes would take very long to find."""
        for own in self.joint.unknowns.by_plate():
            own = own[~fixed[own] & ~self.joint.discrete[own]]
            slots, hull = self._state[own], self.joint.value(self.joint.unknowns.node[own])
            for direction in (1, -1) * (len(slots) > 1):
                old, before = memory[slots], self._impossible(memory).sum()
                memory[slots] = np.clip(np.sort(old)[::direction], hull.lower, hull.upper)
                if self._impossible(memory).sum() >= before:
                    memory[slots] = old

    def _enough(self, memory: Floats) -> float:
        """No count need be much above the largest that there is, or the worst shortfall."""
        execute(memory, self._comparisons[0])
        sizes = np.append(memory[self._comparisons[1]], memory[self._state[self.joint.discrete]])
        return float(np.ceil(sizes[np.isfinite(sizes)].max(initial=10.0)))

    def _try_level_counts(self, memory: Floats, fixed: Flags, enough: float) -> None:
        """As people choose inits: all of a plate's counts as small as may be, or generous."""
        least, most = self.joint.tightest_limits
        free = self._counts & ~fixed & np.isfinite(least)
        plates = [np.flatnonzero(free)[own] for own in self.joint.unknowns[free].by_plate()]
        for own in plates * 2:
            for level in 0.0, 1.0, enough, 2.0 * enough:
                old, before = memory[self._state[own]], self._impossible(memory).sum()
                counts = np.maximum(np.ceil(least[own]) + (level == 1.0), level)
                memory[self._state[own]] = np.minimum(counts, np.floor(most[own]))
                if self._impossible(memory).sum() >= before:
                    memory[self._state[own]] = old

    def _repair(self, memory: Floats, fixed: Flags, random: np.random.Generator) -> bool:
        """Change unknowns of impossible terms at random, keeping changes that do no harm.

        Discrete states go first, and the user's own values last.
        """
        (term, key), whole, count = self._incidence, self.joint.discrete, len(self._state)
        if (np.bincount(term, minlength=len(self._terms))[self._impossible(memory)] == 0).any():
            return False
        enough = self._enough(memory)
        self._try_level_counts(memory, fixed, enough)
        bad, short = self._impossible(memory), self._shortfalls(memory)
        for round_ in range(min(MOST_ROUNDS, 100 + MOST_WORK // (len(term) + 1))):
            if not bad.any():
                return True
            suspect = bad[term] & (~fixed[key] | (round_ >= 40) | ~(bad[term] & ~fixed[key]).any())
            states = suspect & whole[key]
            if states.any() and (round_ < 12 or round_ % 3):
                suspect = states
            elif (suspect & ~states).any():
                suspect &= ~states
            culprit = np.full(len(bad), -1)
            shuffled = random.permutation(np.flatnonzero(suspect))
            culprit[term[shuffled]] = key[shuffled]
            chosen = np.unique(culprit[culprit >= 0])
            if not whole[chosen].any() and round_ % 2:
                chosen = random.choice(chosen, 1)
            slots = self._state[chosen]
            old, limits = memory[slots], (memory[self._lower[chosen]], memory[self._upper[chosen]])
            hull = self.joint.value(self.joint.unknowns.node[chosen])
            new = _proposals(old, *limits, whole[chosen], random, round_)
            # Counts that only ever wander would drift upwards for good.
            anew = random.random(len(chosen)) < 0.2 * (round_ >= 12)
            anew = whole[chosen] & (anew | (new > enough * (3.0 + round_ / 20)))
            least = self.joint.tightest_limits[0][chosen]
            new = np.where(anew & np.isfinite(least), np.ceil(least), new)
            memory[slots] = np.where((hull.lower <= new) & (new <= hull.upper), new, old)
            change = np.bincount(key, self._impossible(memory)[term] - 1.0 * bad[term], count)[
                chosen
            ]
            # Steps that gain nothing, and a few that lose, are how discrete states find a way.
            allowance = whole[chosen] * (0.5 + (random.random(len(chosen)) < 0.1))
            nearer = (short - self._shortfalls(memory))[chosen]
            wanders = (round_ >= 100 and round_ % 5 == 0) & (nearer == 0)
            drifts = ~np.isfinite(old) | (change == 0) & ((nearer > 0) | wanders)
            memory[slots] = np.where((change < allowance) | drifts, memory[slots], old)
            bad, short = self._impossible(memory), self._shortfalls(memory)
        return not bad.any()

    def _explanation(self, memory: Floats, seed: np.random.SeedSequence) -> BugsError:
        joint, unknowns = self.joint, self.joint.unknowns
        if joint is not self.full:
            # Terms that were summed together no longer say which relation is at fault.
            plain = Starter(self.model, self.full, self.full, [DataSet()])
            plain.start(0, seed)
            return BugsError(
                "no starting values were found.", hint="Give some inits.", kind="Inits"
            )
        origins = np.column_stack([unknowns.plate, unknowns.row])[unknowns.wall != 0]
        bad = np.concatenate([joint.origins, origins])[self._impossible(memory)]
        observed = [k for k, (index, _) in enumerate(bad) if joint.plates[index].x.fixed.any()]
        index, row = bad[observed[0] if observed else 0]
        # A node that a zero cancels from the density may still be named in the message.
        graph = joint.graph
        nodes = joined(
            [plate.x.data[graph.op[plate.x.data] == ops.INPUT] for plate in joint.plates]
        )
        values, place = _tame(graph, nodes), graph.positions(unknowns.node, nodes)
        values[place] = memory[self._state]
        return self.model.explain_impossible(
            joint.plates[index], int(row), lambda value: evaluate(value, nodes, values)
        )

    def _note(self, moved: Flags) -> Remark | None:
        if not moved.any():
            return None
        own = self.full.unknowns[moved]
        names = []
        for positions in own.by_plate()[:NAMES_SHOWN]:
            plate = self.full.plates[own.plate[positions[0]]]
            elements = plate.elements[self.model.graph.among(plate.x.data, own.node[positions])]
            names.append(self.model.describe(plate.name, elements))
        reason = "they were impossible, or on the edge of what is possible"
        return Remark(f"The initial values of {', '.join(names)} were moved: {reason}.")


def _proposals(
    x: Floats, lower: Floats, upper: Floats, whole: Flags, random: np.random.Generator, round_: int
) -> Floats:
    """New values within the limits, further afield in later rounds."""
    size, x = len(x), np.nan_to_num(x, posinf=0.0, neginf=0.0)
    decades = min(1.0 + round_ / 10, 7.0)
    step = random.standard_normal(size) * 10.0 ** random.uniform(-decades, decades - 1)
    step *= np.maximum(1.0, 0.01 * np.abs(x))
    with np.errstate(all="ignore"):
        free = np.where((random.random(size) < 0.5) & (round_ >= NEARBY_ROUNDS), step, x + step)
        free = np.where(free <= lower, lower + np.abs(step), free)
        free = np.where(free >= upper, upper - np.abs(step), free)
        anywhere = lower + (upper - lower + whole) * random.random(size)
        inside = (
            (lower < free)
            & (free < upper)
            & ((random.random(size) < 0.5) | (round_ < NEARBY_ROUNDS))
        )
        real = np.where(np.isfinite(anywhere) & ~inside, anywhere, free)
        # A latent count is nearly always too small for the data, not too large.
        upward = random.random(size) < (1.0 if round_ < 12 else 0.6)
        jump = np.floor(np.abs(x) * random.random(size) * (0.5 + (round_ >= 12) * 2 * upward)) + 1.0
        count = np.clip(np.where(upward, x + jump, x - jump), np.ceil(lower), np.floor(upper))
        few = (upper - lower < 10) & (round_ > 0)
        return np.where(whole, np.where(few, np.floor(anywhere), count), real)
