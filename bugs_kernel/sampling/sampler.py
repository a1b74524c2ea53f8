"""Several chains of one model, run side by side on threads."""

from __future__ import annotations

import functools
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bugs_kernel.algebra.assembly import evaluate
from bugs_kernel.algebra.graph import Floats, Nodes
from bugs_kernel.engine.runner import NO_TAP, STOP, SWEEPS
from bugs_kernel.errors import BugsError, Remark, counted
from bugs_kernel.graph import Model
from bugs_kernel.graph.plates import Monitors, Reader
from bugs_kernel.language.syntax import DataSet
from bugs_kernel.planner.joint import joined
from bugs_kernel.planner.plan import Plan
from bugs_kernel.sampling import explanations, snapshots
from bugs_kernel.sampling.burn_in import ALL_WINDOWS, burn_in
from bugs_kernel.sampling.chain import Chain
from bugs_kernel.sampling.pilot import Pilot
from bugs_kernel.sampling.recompute import recomputed
from bugs_kernel.sampling.recorder import Recorder, new_stream
from bugs_kernel.sampling.records import Draws, ExactPosterior, Progress, Report, UpdateChoice
from bugs_kernel.sampling.starts import Starter

FRAME_SECONDS = 0.2
LEAST_TUNING, USUAL_TUNING = 300, 1000
WATCH_EVERY = 16
BRIEF_WORDS = 300_000  # Of code run: about half a millisecond.
ALWAYS_FITS, MEMORY_SHARE = 1 << 28, 0.5
START, SWEEP, FORWARD, WATCH, GLANCE = range(5)


@contextmanager
def _within_memory() -> Iterator[None]:
    try:
        yield
    except MemoryError as error:
        message = f"this model is too large to sample ({error or 'not enough memory'})."
        raise BugsError(message, kind="Run") from None


def _buffer(chains: int, rows: int, columns: int) -> Floats:
    size = 8 * chains * rows * columns
    if size > ALWAYS_FITS:
        import psutil

        room = MEMORY_SHARE * psutil.virtual_memory().total
        if size > room:
            message = (
                f"{counted(chains, 'chain')} of {rows:,} draws of {counted(columns, 'node')} would "
                f"take {size / 1e9:,.1f} GB, and there is room for {room / 1e9:,.1f} GB."
            )
            nodes = int(room / size * columns)
            hint = f"Thin the draws: {int(room / size * rows):,} draws would fit."
            hint += f" Or monitor less: {counted(nodes, 'node')} would fit." * bool(nodes)
            raise BugsError(message, hint=hint, kind="Run")
    return np.empty((chains, rows, columns))


class Sampler:
    """A chain's draws depend on the seed and its number alone; `first_chain` is the first's."""

    def __init__(
        self,
        model: Model,
        chains: int,
        seed: int | None = None,
        updates: Mapping[str, str] | None = None,
        first_chain: int = 0,
        starts: Sequence[DataSet] = (),
    ) -> None:
        inits = list(starts or model.problem.inits) or [DataSet()]
        stated = [each.seed for each in inits if each.seed is not None]
        self.seed = seed if seed is not None else abs(stated[0]) if stated else secrets.randbits(31)
        self.model, self.chains, self.updates = model, chains, dict(updates or {})
        self.iteration, self.warmed_up, self._first_chain = 0, False, first_chain
        self.remarks: list[Remark] = []
        self._chains: list[Chain] = []
        # Copies of the chains at certain iterations, from which any later stretch can be run again.
        self._anchors: dict[int, list[Chain]] = {}
        self._in_step, self.next_window = False, 0
        self._watches = list(model.watches)
        self._recorder = functools.lru_cache(4)(
            lambda key: Recorder(plan, np.frombuffer(key, np.int32))
        )
        with _within_memory():
            self._plan = plan = Plan(model, self.updates)
            starter = Starter(model, plan.full, plan.joint, inits)
            pilot = Pilot(model, plan, self.updates, inits)
            for chain in range(chains):
                which, own = (first_chain + chain) % len(inits), self._seed(chain, START)
                advice = pilot.advice(which, starter.given[which][0], own)
                start, remark = starter.start(which, own, advice)
                seeds = [self._seed(chain, purpose) for purpose in (SWEEP, FORWARD, WATCH)]
                guessed = bool(np.isnan(starter.given[which][0]).all())
                self._chains.append(Chain(plan, start, seeds, guessed))
                self.remark(remark)

    def _seed(self, chain: int, purpose: int) -> np.random.SeedSequence:
        return np.random.SeedSequence(self.seed, spawn_key=(self._first_chain + chain, purpose))

    def remark(self, remark: Remark | None) -> None:
        if remark is not None and remark not in self.remarks:
            self.remarks.append(remark)

    def _recording(self, nodes: Nodes) -> Recorder:
        with _within_memory(), self._plan.lock:
            return self._recorder(joined([nodes]).tobytes())

    @property
    def choices(self) -> list[UpdateChoice]:
        return explanations.choices(self.model, self._plan, self._chains)

    def exact_posteriors(self) -> list[ExactPosterior]:
        from bugs_kernel.sampling.exact import exact_posteriors

        return exact_posteriors(self.model, self._plan.full)

    def _together(
        self,
        chains: list[Chain],
        work: Callable[[int], None],
        report: Callable[[], None] | None,
        brief: bool = False,
    ) -> bool:
        """Run `work` for each chain on a thread. Returns False if that was interrupted.

        Work that is `brief` would be over before a thread had started, and gets none.
        """
        for chain in chains:
            chain.control[:] = 0
        if brief:
            with suppress(KeyboardInterrupt):
                for number in range(len(chains)):
                    work(number)
                return True
            return False
        with ThreadPoolExecutor(len(chains)) as pool:
            jobs, finished = [], False
            try:
                jobs += [pool.submit(work, number) for number in range(len(chains))]
                while not finished:
                    done, running = wait(jobs, FRAME_SECONDS, FIRST_EXCEPTION)
                    finished = not running or any(job.exception() for job in done)
                    if report and not finished:
                        report()
            except KeyboardInterrupt:
                pass
            finally:
                # Only the main thread sees an interrupt; the workers must be told.
                for chain in chains:
                    chain.control[STOP] = 1
        for job in jobs:
            job.result()
        return finished

    def _reporter(
        self,
        report: Report | None,
        monitors: Monitors | None,
        values: Floats,
        total: int,
        thin: int,
    ) -> Callable[[], None] | None:
        if report is None:
            return None
        columns = (monitors or self.model.monitors([])).columns

        def tell() -> None:
            sweeps = tuple(int(chain.control[SWEEPS]) for chain in self._chains)
            rows = tuple(min(count // thin, values.shape[1]) for count in sweeps)
            report(Progress(not self.warmed_up, columns, values, rows, sweeps, total))

        return tell

    def warm_up(
        self,
        iterations: int,
        monitors: Monitors | None = None,
        report: Report | None = None,
        windows: range = ALL_WINDOWS,
    ) -> bool:
        """The burn-in. If it is very short, tuning adds sweeps that are not counted.

        It can be run a few `windows` at a time; `next_window` then says where it has got to.
        """
        sweeps = max(iterations, LEAST_TUNING) if self._plan.needs_tuning else iterations
        shown = monitors if report and monitors and len(monitors.nodes) else None
        count = len(shown.nodes) if shown else 0
        every = max(1, 8 * self.chains * sweeps * count // ALWAYS_FITS)
        values = _buffer(self.chains, sweeps // every, count)
        recorder = self._recording(shown.nodes) if shown else None

        def work(number: int) -> None:
            chain = self._chains[number]
            tap = recorder.tap(chain.forward_stream, values[number], every) if recorder else NO_TAP
            burn_in(chain, sweeps, tap, self._check, windows)

        self.warmed_up = self._in_step = False
        tell = self._reporter(report, shown, values, sweeps, every)
        looping = any(update.tune for update in self._plan.updates)
        brief = not looping and sweeps * len(self._chains[0].sweep()) < BRIEF_WORDS
        finished = self._together(self._chains, work, tell, brief)
        self.warmed_up = finished and windows.stop == ALL_WINDOWS.stop
        self.next_window = windows.stop if finished and not self.warmed_up else 0
        self.iteration += iterations * self.warmed_up
        return finished

    def _check(self, chain: Chain) -> None:
        if not chain.stopped:
            explanations.check_health(self.model, chain)

    def _watched_run(self, chain: Chain, until: int, tap: Any) -> None:
        while watches := [watch for watch in self._watches if len(watch.broken)]:
            with self._plan.lock:
                broken = joined([watch.broken for watch in watches])
                inputs = self._unknowns[
                    self.model.graph.among(self._unknowns, self.model.graph.order(broken))
                ]
                recorder = self._recording(joined([broken, inputs]))
            seen = np.empty(len(broken) + len(inputs))
            every = 1 if any(watch.often for watch in watches) else WATCH_EVERY
            watching = recorder.tap(chain.watch_stream, seen, every)
            alarm = chain.run(until, tap, watches=watching, alarms=len(broken))
            chain.watch_stream = recorder.stream_of(watching)
            if not alarm:
                return
            self._check(chain)
            position, ends = np.flatnonzero(seen)[0], np.cumsum([len(w.broken) for w in watches])
            which = int(np.searchsorted(ends, position, "right"))
            watch, first = watches[which], ends[which] - len(watches[which].broken)
            with self._plan.lock:
                if watch in self._watches:
                    found = watch.describe(
                        int(position - first), self._reader(chain, inputs, seen[len(broken) :])
                    )
                    if isinstance(found, BugsError):
                        raise found
                    self.remark(found)
                    self._watches = [other for other in self._watches if other is not watch]
        chain.run(until, tap)

    def _record(
        self, chains: list[Chain], monitors: Monitors | None, values: Floats, sweeps: int, thin: int
    ) -> Callable[[int], None]:
        recorder = self._recording(monitors.nodes) if monitors and values.size else None

        def work(number: int) -> None:
            chain = chains[number]
            tap = recorder.tap(chain.forward_stream, values[number], thin) if recorder else NO_TAP
            if chains is self._chains:
                self._watched_run(chain, sweeps, tap)
            else:
                chain.run(sweeps, tap)
            if recorder:
                chain.forward_stream = recorder.stream_of(tap)
            self._check(chain)

        return work

    def draw(
        self, draws: int, monitors: Monitors | None, thin: int = 1, report: Report | None = None
    ) -> Draws:
        """Go on for `draws * thin` sweeps, keeping every `thin`th."""
        columns = (monitors or self.model.monitors([])).columns
        values = _buffer(self.chains, draws, len(columns.labels))
        if not self.warmed_up:
            before = self.iteration
            if not self.warm_up(USUAL_TUNING, monitors, report):
                return Draws(columns, values[:, :0], before + thin, thin, interrupted=True)
            self.iteration = before
        if not self._in_step:
            self._anchors[self.iteration] = [chain.copy() for chain in self._chains]
        start, divergences = self.iteration + thin, sum(chain.divergences for chain in self._chains)
        work = self._record(self._chains, monitors, values, draws * thin, thin)
        self._in_step, states = False, [chain.state.copy() for chain in self._chains]
        tell = self._reporter(report, monitors, values, draws * thin, thin)
        self._in_step = self._together(self._chains, work, tell)
        rows = min(int(chain.control[SWEEPS]) for chain in self._chains) // thin
        self.iteration += rows * thin
        divergences = sum(chain.divergences for chain in self._chains) - divergences
        if monitors and rows >= explanations.FEWEST_TO_JUDGE:
            for state, chain in zip(states, self._chains, strict=True):
                self.remark(explanations.stuck_block(self.model, state, chain))
            kept = values[:, :rows]
            self.remark(explanations.frozen_counts(self.model, self._plan, monitors.nodes, kept))
        return Draws(columns, values[:, :rows], start, thin, not self._in_step, divergences)

    def replay(self, monitors: Monitors, draws: Draws) -> Draws:
        """The same iterations as `draws` covers, run again to record other nodes."""
        count, thin = draws.values.shape[1], draws.thin
        values = _buffer(self.chains, count, len(monitors.nodes))
        iterations = draws.start + thin * np.arange(count)
        anchors = sorted(self._anchors)
        nearest = np.searchsorted(anchors, iterations) - 1
        for index in np.unique(nearest):
            rows = np.flatnonzero(nearest == index)
            if index < 0:  # These were made by another release, or on another kind of machine.
                known = draws.columns, draws.values[:, rows]
                values[:, rows] = recomputed(self.model, monitors.nodes, *known, self.seed)
                continue
            anchor = anchors[index]
            chains = [chain.copy() for chain in self._anchors[anchor]]
            skipped, stretch = int(iterations[rows[0]]) - anchor, values[:, rows[0] : rows[-1] + 1]
            steps = [(None, stretch, skipped - 1, 1), (monitors, stretch, 1, 1)]
            steps.append((monitors, stretch[:, 1:], (len(rows) - 1) * thin, thin))
            for step in steps:
                if not self._together(chains, self._record(chains, *step), None):
                    raise KeyboardInterrupt
        return Draws(monitors.columns, values, draws.start, thin)

    @functools.cached_property
    def _unknowns(self) -> Nodes:
        return joined([self._plan.full.unknowns.node, self._plan.forward.keys])

    def _reader(self, chain: Chain, inputs: Nodes, numbers: Floats) -> Reader:
        """Any value's numbers in the chain's present state, with some unknowns as given."""
        glance = new_stream(self._seed(0, GLANCE))
        values = self._recording(self._unknowns).read(chain.memory, glance)
        values[self.model.graph.positions(inputs, self._unknowns)] = numbers
        return lambda value: evaluate(value, self._unknowns, values)

    def simulates(self, monitors: Monitors) -> bool:
        """Whether any column rests on nodes that no chain holds, which a replay draws afresh."""
        graph, hidden = self.model.graph, self._plan.forward + self._plan.joint.derived
        drawn = hidden.keys[
            ~graph.among(hidden.keys, graph.order(self._plan.joint.coordinates.values))
        ]
        return bool(graph.among(drawn, graph.order(monitors.nodes)).any())

    def current(self, chain: int) -> DataSet:
        """The present values of the unknowns in a chain, counted from 0."""
        return self.model.values_of(
            self._reader(self._chains[chain], self._unknowns[:0], np.empty(0))
        )

    def lay_out_fully(self) -> None:
        """Build all that burn-in might ask for, so that chains run apart share a layout."""
        for extra in range(len(self._plan.extras)):
            self._plan.extra_updates(extra)

    def state(self) -> dict[str, NDArray[Any]]:
        """Arrays from which `restore` makes a new sampler of the same model go on exactly."""
        counters = [self.iteration, self.warmed_up, self._in_step, self.next_window]
        return snapshots.saved(self._plan, counters, self._chains, self._anchors)

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        counters, self._chains, self._anchors = snapshots.restored(self._plan, state, self._chains)
        self.iteration, warmed_up, in_step, self.next_window = counters
        self.warmed_up, self._in_step = bool(warmed_up), bool(in_step)
