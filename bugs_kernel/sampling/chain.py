"""One chain: its memory, the sweep that it runs, and its tuning."""

from __future__ import annotations

import copy
from collections.abc import Callable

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
from bugs_kernel.planner.updates import WINDOW_ENDS, Update, Window, chained, periodic
from bugs_kernel.sampling.contest import CONTEST_WINDOW, hold_contest
from bugs_kernel.sampling.mixing import Stretch, probe_slots, slow_columns
from bugs_kernel.sampling.recorder import new_stream, plain_tap

MOST_TAPPED, FEWEST_ROWS = 400_000, 60
JUDGING_WINDOWS = CONTEST_WINDOW - 1, CONTEST_WINDOW
MOST_ADDED = 4  # Extras a window. Where more unknowns are slow, they share a cause.
MOST_APPROACHES, APPROACH_SWEEPS = 60, 8
CATCHING_UP = 19  # Further rounds a sweep, of the updates below a cut.
ALL_WINDOWS = range(len(WINDOW_ENDS))


class Chain:
    """`extras` are the plan's extras in use.

    For each update, `variants` has the form in use, and `rates` how many times a sweep runs it.
    """

    def __init__(
        self, plan: Plan, start: Floats, seeds: list[np.random.SeedSequence], guessed: bool = False
    ) -> None:
        self._guessed = guessed
        self.plan, self.memory, shop = plan, plan.shop.assembler.memory(), plan.shop
        self.memory[shop.state : shop.state + len(start)] = start
        own, self.forward_stream, self.watch_stream = map(new_stream, seeds)
        self.memory[shop.stream : shop.stream + STREAM_WORDS] = own
        self.control = np.zeros(CONTROL_WORDS, np.int64)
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
        return bool(self.control[STOP])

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
        other.control, other.extras = np.zeros_like(self.control), [*self.extras]
        other.variants, other.rates = [*self.variants], [*self.rates]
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
        if not self.extras:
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
        taps = monitors, tuning, watches
        return advance(self.memory, self.sweep(), addresses, self.control, until, taps, alarms)

    def begin(self, first: int) -> None:
        for position, update in list(enumerate(self.updates))[first:]:
            execute(self.memory, program(update.restart))
            if update.tune:
                self.variants[position] = update.tune(self.memory, Window(-1, 0, NO_FLOATS))

    def _approach(self) -> None:
        """A few sweeps at a time, not counted, for as long as the density climbs."""
        steps = [update.approach for update in self.updates if update.approach]
        for _ in range(MOST_APPROACHES):
            if self.stopped or not any([step(self.memory) for step in steps]):  # noqa: C419
                break
            control = np.zeros_like(self.control)
            advance(
                self.memory, self.sweep(), ADDRESSES, control, APPROACH_SWEEPS, (NO_TAP,) * 3, 0
            )

    def warm_up(
        self,
        sweeps: int,
        monitors: Tap,
        check: Callable[[Chain], None],
        windows: range = ALL_WINDOWS,
    ) -> None:
        """Run the burn-in, or some of its windows. `check` raises if the chain has gone wrong."""
        if windows.start:
            self.control[SWEEPS] = round(WINDOW_ENDS[windows.start - 1] * sweeps)
        else:
            self.begin(0)
            self._approach()
            for update in self.updates:
                if update.stranded and update.stranded(self.memory) and not self.stopped:
                    self.plan.rescue(update).run(self.memory)
                    self.begin(0)
                    self._approach()
                if self._guessed and update.explore and update.explore(self.memory):
                    self.begin(0)
                    self._approach()
            self.begin(0)
        for number in windows if self.plan.needs_tuning else windows[-1:]:
            stretch, watched = self.run_window(
                number, round(WINDOW_ENDS[number] * sweeps), monitors
            )
            check(self)
            if self.stopped:
                return
            if number == CONTEST_WINDOW and hold_contest(self, stretch):
                continue
            slow = slow_columns(watched) if watched.size else []
            for extra in sorted([k for k in slow if k not in self.extras][:MOST_ADDED]):
                self.use_extra(extra)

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
        if not self.stopped and np.isfinite(self.state).all():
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
