"""A run made in stages, between which it is saved or its chains come back from their workers.

The length of a stage follows the clock, which is safe because no draw depends on it.
"""

from __future__ import annotations

import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from bugs_kernel.errors import BugsError, Remark
from bugs_kernel.graph import Monitors
from bugs_kernel.runs import manifest
from bugs_kernel.runs.executors import ExecutorFailure
from bugs_kernel.runs.saved import capture
from bugs_kernel.runs.workers import Workers
from bugs_kernel.sampling import Sampler
from bugs_kernel.sampling.burn_in import ALL_WINDOWS
from bugs_kernel.sampling.records import Draws, Progress, Report
from bugs_kernel.sampling.sampler import _buffer

FIRST_SECONDS, LONGEST_SECONDS = 1.0, 60.0
MOST_GROWTH = 30
RUNNING_PER_WRITING = 20  # A large file is written less often, so that writing stays a small part.


class Schedule(NamedTuple):
    chains: int
    burnin: int
    draws: int
    thin: int


class StagedRun:
    """`runner` advances the sampler's chains, and `earlier` are the draws they have made."""

    def __init__(
        self,
        sampler: Sampler,
        runner: Sampler | Workers,
        monitors: Monitors,
        schedule: Schedule,
        checkpoint: Path | None,
        earlier: Draws | None,
    ) -> None:
        self.sampler, self._runner, self.monitors = sampler, runner, monitors
        self._schedule, self._checkpoint = schedule, checkpoint
        self._rows = earlier.values.shape[1] if earlier else 0
        self._divergences = earlier.divergences if earlier else 0
        rows, columns = max(schedule.draws, self._rows), len(monitors.nodes)
        self._values = _buffer(schedule.chains, rows, columns)
        if earlier:
            self._values[:, : self._rows] = earlier.values
        self._seconds, self._written = FIRST_SECONDS, time.monotonic()

    def _so_far(self) -> Draws:
        _, burnin, _, thin = self._schedule
        values = self._values[:, : self._rows]
        return Draws(self.monitors.columns, values, burnin + thin, thin, False, self._divergences)

    def _write(self) -> None:
        if self._checkpoint:
            manifest.write(self._checkpoint, capture(self.sampler, self._so_far()))

    def _write_if_due(self, last: bool = False) -> None:
        """Also makes the next stage longer."""
        began = time.monotonic()
        if began - self._written < self._seconds / 2 and not last:
            return
        try:
            self._write()
        except BugsError as error:  # A full disk is no reason to lose the run.
            self.sampler.remark(Remark(f"A checkpoint was missed: {error.message}", caution=True))
        self._written = time.monotonic()
        least = RUNNING_PER_WRITING * (self._written - began)
        self._seconds = max(min(2 * self._seconds, LONGEST_SECONDS), least)

    def _as_one_run(self, report: Report) -> Report:
        before, thin, values = self._rows, self._schedule.thin, self._values
        copied = [0] * self._schedule.chains

        def tell(stage: Progress) -> None:
            if not stage.warming_up:
                for chain, rows in enumerate(stage.rows):
                    new = stage.values[chain, copied[chain] : rows]
                    values[chain, before + copied[chain] : before + rows] = new
                    copied[chain] = rows
                made = tuple(before + rows for rows in stage.rows)
                sweeps = tuple(before * thin + count for count in stage.iterations)
                stage = Progress(False, stage.columns, values, made, sweeps, values.shape[1] * thin)
            report(stage)

        return tell

    def _burn_in(self, report: Report) -> float:
        """Returns about how many draws a chain makes in a second."""
        sampler, (_, burnin, _, thin) = self.sampler, self._schedule
        if self._rows or sampler.warmed_up:
            return 1.0
        sampler.iteration, made = 0, burnin * (not sampler.next_window)
        self._write()  # A file that cannot be written is better known now.
        stages = [ALL_WINDOWS]
        if self._checkpoint:
            stages = [range(first, first + 1) for first in ALL_WINDOWS[sampler.next_window :]]
        began, shown = time.monotonic(), None if self._checkpoint else self.monitors
        for windows in stages:
            if not self._runner.warm_up(burnin, shown, report, windows):
                raise KeyboardInterrupt
            self._write_if_due()
        return made / thin / max(time.monotonic() - began, 0.01)

    def _draw(self, pace: float, report: Report) -> None:
        count = max(1, int(pace * self._seconds))
        while left := self._values.shape[1] - self._rows:
            began, tell = time.monotonic(), self._as_one_run(report)
            more = self._runner.draw(min(count, left), self.monitors, self._schedule.thin, tell)
            rows = self._rows + more.values.shape[1]
            self._values[:, self._rows : rows] = more.values
            self._rows, self._divergences = rows, self._divergences + more.divergences
            if more.interrupted:
                return  # The chains stopped at different points. The file has them in step.
            took = time.monotonic() - began + 1e-9
            self._write_if_due(last=count >= left)
            count = int(count * min(max(self._seconds / took, 1), MOST_GROWTH))

    def run(self, report: Report) -> Draws:
        """All the draws, or those made before an interrupt or the loss of the executor."""
        try:
            with suppress(KeyboardInterrupt):
                self._draw(self._burn_in(report), report)
        except ExecutorFailure as error:
            if not self._rows:
                raise
            self.sampler.remark(Remark(f"The run is incomplete: {error.message}", caution=True))
        return replace(self._so_far(), interrupted=self._rows < self._values.shape[1])
