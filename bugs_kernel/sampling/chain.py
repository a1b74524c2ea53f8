"""One chain: its memory, the sweep that it runs, and its tuning."""

from __future__ import annotations

import copy

import numpy as np
from numpy.typing import NDArray

from bugs_kernel.algebra.assembly import NO_CODE, Code, aligned_zeros, execute, program
from bugs_kernel.algebra.graph import NO_FLOATS, Floats
from bugs_kernel.engine.compiler import ADDRESSES
from bugs_kernel.engine.machine import WIDTH
from bugs_kernel.engine.random import STREAM_WORDS
from bugs_kernel.engine.runner import CONTROL_WORDS, NO_TAP, STOP, SWEEPS, Tap, advance
from bugs_kernel.planner.joint import joined
from bugs_kernel.planner.plan import Plan
from bugs_kernel.planner.updates import LAST_WINDOW, Update, Window, chained, periodic
from bugs_kernel.sampling.mixing import Stretch, probe_slots
from bugs_kernel.sampling.recorder import new_stream, plain_tap

MOST_TAPPED, FEWEST_ROWS = 400_000, 60
CONTEST_WINDOW = LAST_WINDOW - 1
JUDGING_WINDOWS = CONTEST_WINDOW - 1, CONTEST_WINDOW
MOST_APPROACHES, APPROACH_SWEEPS = 60, 8
CATCHING_UP = 19  # Further rounds a sweep, of the updates below a cut.


class Chain:
    """`extras` are the plan's extras in use.

    For each update, `variants` has the form in use, and `rates` how many times a sweep runs it.
    """

    def __init__(
        self, plan: Plan, start: Floats, seeds: list[np.random.SeedSequence], guessed: bool = False
    ) -> None:
        self.guessed = guessed
        self.plan, self.memory, shop = plan, plan.shop.assembler.memory(), plan.shop
        self.memory[shop.state : shop.state + len(start)] = start
        own, self.forward_stream, self.watch_stream = map(new_stream, seeds)
        self.memory[shop.stream : shop.stream + STREAM_WORDS] = own
        self.control = self._orders = np.zeros(CONTROL_WORDS, np.int64)
        self.extras: list[int] = []
        self.variants, self.rates = [0] * len(plan.updates), [1.0] * len(plan.updates)

    @property
    def updates(self) -> list[Update]:
        return self.plan.updates + [u for k in self.extras for u in self.plan.extra_updates(k)]

    @property
    def state(self) -> Floats:
        return self.memory[self.plan.shop.state :][: len(self.plan.joint.unknowns)]

    @property
    def stopped(self) -> bool:
        return bool(self._orders[STOP])

    @property
    def is_sound(self) -> bool:
        """Whether its last run was finished, and left every unknown a number."""
        return not self.stopped and bool(np.isfinite(self.state).all())

    @property
    def divergences(self) -> int:
        slots = [u.divergence_slot for u in self.updates if u.divergence_slot is not None]
        return int(self.memory[slots].sum())

    @property
    def gradients(self) -> float:
        """How many the plan's own paths have taken since they were last tuned."""
        slots = [u.leaps_slot for u in self.plan.updates if u.leaps_slot is not None]
        return float(self.memory[slots].sum())

    def copy(self) -> Chain:
        other = copy.copy(self)
        other.memory = aligned_zeros(len(self.memory) - WIDTH)
        other.memory[:] = self.memory
        other.control = other._orders = np.zeros_like(self.control)
        other.extras = [*self.extras]
        other.variants, other.rates = [*self.variants], [*self.rates]
        return other

    def trial(self) -> Chain:
        """A copy that counts its own sweeps, but stops when this chain is told to."""
        other = self.copy()
        other._orders = self._orders
        return other

    def untuned(self) -> Chain:
        """A trial that has only this chain's values and random stream."""
        other, shop = self.trial(), self.plan.shop
        with self.plan.lock:
            other.memory = shop.assembler.memory()
        other.state[:] = self.state
        other.memory[shop.stream :][:STREAM_WORDS] = self.memory[shop.stream :][:STREAM_WORDS]
        other.extras, other.guessed, planned = [], False, len(self.plan.updates)
        other.variants, other.rates = [0] * planned, [1.0] * planned
        return other

    def become(self, other: Chain) -> None:
        self.memory, self.extras = other.memory, other.extras
        self.variants, self.rates = other.variants, other.rates

    def sweep(self) -> Code:
        by_rate: dict[float, list[Code]] = {}
        again = []
        steps = zip(self.updates, self.variants, self.rates, self._shared(), strict=True)
        for update, variant, rate, shared in steps:
            pieces = [update.restart if shared else update.refresh, update.variants[variant]]
            by_rate.setdefault(rate, []).extend(pieces)
            again += pieces if update in self.plan.lagging else []
        usual = [code for rate, pieces in by_rate.items() for code in pieces * int(rate)]
        occasional = [
            periodic(round(1 / rate), self.plan.shop.turn_counters + k, chained(*pieces))
            for k, (rate, pieces) in enumerate(by_rate.items())
            if 0.0 < rate < 1.0
        ]
        return program(*usual, *occasional, *again * CATCHING_UP)

    def _shared(self) -> list[bool]:
        """For each update, whether another one moves any of its keys."""
        if not self.extras and not self.plan.has_overlaps:
            return [False] * len(self.updates)
        moves = np.bincount(joined([update.keys for update in self.updates]))
        return [bool(moves[update.keys].max() > 1) for update in self.updates]

    def run(
        self,
        until: int,
        monitors: Tap,
        tuning: Tap = NO_TAP,
        watches: Tap = NO_TAP,
        alarms: int = 0,
        addresses: NDArray[np.int64] = ADDRESSES,
    ) -> bool:
        """Sweep until the count reaches `until`. Returns True if a watch broke first."""
        controls, taps = (self.control, self._orders), (monitors, tuning, watches)
        return advance(self.memory, self.sweep(), addresses, controls, until, taps, alarms)

    def begin(self, first: int) -> None:
        for position, update in list(enumerate(self.updates))[first:]:
            execute(self.memory, program(update.restart))
            if update.tune:
                self.variants[position] = update.tune(self.memory, Window(-1, 0, NO_FLOATS))

    def approach(self, first: int = 0) -> None:
        """A few sweeps at a time, not counted, for as long as the density climbs."""
        steps = [update.approach for update in self.updates[first:] if update.approach]
        for _ in range(MOST_APPROACHES):
            if self.stopped or not any([step(self.memory) for step in steps]):  # noqa: C419
                break
            controls, taps = (np.zeros_like(self.control), self._orders), (NO_TAP,) * 3
            advance(self.memory, self.sweep(), ADDRESSES, controls, APPROACH_SWEEPS, taps, 0)

    def run_window(
        self, number: int, until: int, monitors: Tap, first_tuned: int = 0
    ) -> tuple[Stretch, Floats]:
        """Sweep, and then retune. Returns what the probes and the extras' watched slots did."""
        plan, length = self.plan, until - int(self.control[SWEEPS])
        updates = self.updates[first_tuned:]
        parts = [
            probe_slots(plan) if number == CONTEST_WINDOW and plan.extras else NO_CODE,
            plan.watched_slots if number in JUDGING_WINDOWS else NO_CODE,
            *(update.taps for update in updates),
        ]
        slots = joined(parts)
        every = max(1, length // max(FEWEST_ROWS, MOST_TAPPED // (len(slots) + 1)))
        rows = np.empty((length // every, len(slots)))
        self.run(until, monitors, plain_tap(self.memory, slots, rows, every))
        probes, watched, *taps = np.split(rows, np.cumsum([len(part) for part in parts[:-1]]), 1)
        leaps = self.gradients
        if self.is_sound:
            for position, (update, own) in enumerate(zip(updates, taps, strict=True), first_tuned):
                if update.tune:
                    self.variants[position] = update.tune(self.memory, Window(number, length, own))
        return Stretch(probes, every, leaps / max(length, 1)), watched

    def use_extra(self, extra: int) -> None:
        first, added = len(self.variants), len(self.plan.extra_updates(extra))
        self.variants, self.rates = self.variants + [0] * added, self.rates + [1.0] * added
        self.extras.append(extra)
        with self.plan.lock:
            self.memory = self.plan.shop.assembler.memory(self.memory)
        self.begin(first)
