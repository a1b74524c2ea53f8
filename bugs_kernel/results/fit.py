"""The result of sampling."""

from __future__ import annotations

import math
import os
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bugs_kernel.errors import BugsError, BugsWarning, Remark
from bugs_kernel.graph.slices import name_of, refusal
from bugs_kernel.results import coda, criteria, estimates, exact, export, selection, summary
from bugs_kernel.results.dic import Dic, dic
from bugs_kernel.results.pointwise import thinned_to_fit
from bugs_kernel.results.screen import screen
from bugs_kernel.results.selection import Floats, Window, whole_number
from bugs_kernel.results.views import FitViews
from bugs_kernel.sampling.recompute import follows_from, recomputed
from bugs_kernel.sampling.records import Draws

if TYPE_CHECKING:
    import pandas as pd

    from bugs_kernel.graph import Model, Monitors
    from bugs_kernel.runs.saved import SavedRun
    from bugs_kernel.sampling import Sampler


class Fit(FitViews):
    """Draws from a posterior. `fit["b"]` is an array shaped (chain, draw, *shape of b).

    Nodes are named as in BUGS, counting from 1: "b", "b[2]", "b[1, ]", "b[1:3, 2]". A node that
    was not monitored is recorded on request, by running the same iterations again.
    """

    def __init__(self, sampler: Sampler, monitors: Monitors, draws: Draws) -> None:
        self.sampler, self.monitors = sampler, monitors
        self._chains: tuple[int, ...] | None = None
        self._is_selection = False
        self._hold(draws)

    def _hold(self, draws: Draws) -> None:
        self._all_chains = draws
        self.draws = self._chosen_chains(draws)
        self._iteration = self.sampler.iteration
        self._checks: list[Remark] | None = None
        self._summary: pd.DataFrame | None = None

    def _chosen_chains(self, draws: Draws) -> Draws:
        return Window(chains=self._chains).apply(draws)

    @property
    def model(self) -> Model:
        return self.sampler.model

    @property
    def names(self) -> tuple[str, ...]:
        """The monitored variables."""
        return tuple(self.draws.columns.layout)

    @property
    def observed(self) -> dict[str, Floats]:
        """The observed stochastic variables, with NaN where an element is not observed."""
        return {
            name: np.where(variable.observed, variable.constants, np.nan)
            for name, variable in sorted(self.model.variables.items())
            if variable.observed.any()
        }

    @property
    def remarks(self) -> list[Remark]:
        """Everything to tell the user, from reading the model to checking its draws."""
        if self._checks is None:
            self._checks = screen(self.draws, self.model.problem.model)
        earlier = (*self.model.problem.remarks, *self.model.remarks, *self.sampler.remarks)
        return list(dict.fromkeys([*earlier, *self._run_notes(), *self._checks]))

    def _run_notes(self) -> Iterator[Remark]:
        if self.draws.interrupted:
            kept = self.draws.values.shape[1]
            yield Remark(f"The run was stopped early, with {kept:,} draws a chain.")
        if left_out := self.draws.columns.left_out:
            yield Remark(f"Too large to monitor unless named: {', '.join(left_out)}.")

    def keys(self) -> tuple[str, ...]:
        return self.names

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __contains__(self, name: object) -> bool:
        return name in self.names or name in self.draws.columns.labels

    def _ipython_key_completions_(self) -> tuple[str, ...]:
        return self.names

    def __getitem__(self, node: str) -> Floats:
        if selection.covers(self.draws, node):
            return selection.values_of(self.draws, node)
        monitors = self.model.monitors([node])
        if self.sampler.simulates(monitors) and not self._follows(monitors):
            raise refusal(
                f"{node} was not monitored, and it rests on nodes that are drawn only when they "
                "are recorded, so draws made now would not pair up with the others.",
                f'Sample again with "{name_of(node)}" in monitor=. Tables and plots work without.',
            )
        return selection.values_of(self._replay(monitors), node)

    def _follows(self, monitors: Monitors) -> bool:
        return follows_from(self.model, monitors.nodes, self.draws.columns)

    def _replay(self, monitors: Monitors, pointwise: bool = False) -> Draws:
        when = selection.require_draws(self._all_chains)
        if pointwise:
            when = thinned_to_fit(when, len(monitors.columns.labels))
        if self.sampler.simulates(monitors) and self._follows(monitors):
            # A replay would draw summed-out nodes afresh, and not pair up with those monitored.
            known = when.columns, when.values
            values = recomputed(self.model, monitors.nodes, *known, self.sampler.seed)
            return self._chosen_chains(replace(when, columns=monitors.columns, values=values))
        return self._chosen_chains(self.sampler.replay(monitors, when))

    def trace(self, *nodes: str) -> Draws:
        """The record of these nodes alone, or of all that are monitored."""
        if not all(isinstance(node, str) for node in nodes):
            nodes = tuple(map(str, np.hstack(nodes)))
        recorded = all(selection.covers(self.draws, node) for node in nodes)
        draws = self.draws if recorded else self._replay(self.model.monitors(nodes))
        return selection.pick(draws, nodes)

    def select(
        self,
        chains: int | Sequence[int] | None = None,
        start: int | None = None,
        end: int | None = None,
        thin: int = 1,
    ) -> Fit:
        """Part of this fit: some chains (from 1), or iterations (as in the `start` column)."""
        part = Fit(self.sampler, self.monitors, self._all_chains)
        part._chains, part._is_selection = self._chains, True
        if chains is not None:
            wanted = Window(chains=tuple(np.ravel(chains).tolist()))
            numbers = self._chains or range(1, len(self.draws.values) + 1)
            part._chains = tuple(numbers[chain] for chain in wanted.chain_indices(len(numbers)))
        part._hold(Window(start, end, thin).apply(self._all_chains))
        return part

    def summary(self, *nodes: str) -> pd.DataFrame:
        """The BUGS table, with rank-normalised R-hat and bulk and tail effective sample sizes."""
        if nodes:
            return summary.summarise(self.trace(*nodes))
        if self._summary is None:
            self._summary = summary.summarise(self.draws)
        return self._summary.copy()

    def hpd(self, *nodes: str, probability: float = 0.95) -> pd.DataFrame:
        """Each node's mean, median, mode and highest posterior density interval."""
        return estimates.point_estimates(self.trace(*nodes), probability)

    def mode(self, *nodes: str) -> pd.Series:
        """The peak of each node's marginal posterior, estimated from the draws."""
        return self.hpd(*nodes)["mode"]

    def update(self, draws: int) -> Fit:
        """Continue the chains for this many more draws each, in place."""
        self._extend(whole_number("The number of draws", draws))
        self._warn()
        return self

    def update_until(
        self,
        ess: float = 400,
        rhat: float = 1.01,
        max_draws: int = 1_000_000,
        nodes: Sequence[str] = (),
    ) -> Fit:
        """Continue until every monitored node, or each of `nodes`, has this bulk and tail ESS and
        an R-hat this low, or until there are `max_draws` a chain."""
        if not (ess > 0 and rhat > 1):
            raise refusal(f"The targets must have ess > 0 and rhat > 1, not {ess} and {rhat}.")
        most = whole_number("max_draws", max_draws)
        nodes = [nodes] if isinstance(nodes, str) else nodes
        while True:
            length = self.draws.values.shape[1]
            factor, worst = summary.shortfall(self.trace(*nodes), ess, rhat)
            if factor <= 1:
                break
            if length >= most:
                message = f"The target was not reached in {length:,} draws a chain: {worst}."
                warnings.warn(message, BugsWarning, stacklevel=2)
                break
            wanted = math.ceil(length * min(4, 1.2 * factor))
            self._extend(min(most, max(wanted, length + 100)) - length)
            if self.draws.interrupted:
                break
        self._warn()
        return self

    def _extend(self, draws: int) -> None:
        if self._is_selection:
            raise refusal("A selection cannot be continued.", "Update the fit it was taken from.")
        if self.sampler.iteration != self._iteration:
            raise refusal(
                "These chains have been run on since this fit was made, so more draws would not "
                "follow on from its own.",
                "Update the latest fit instead.",
            )
        thin = self.draws.thin
        with self._watch(draws * thin) as report:
            more = self.sampler.draw(draws, self.monitors, thin, report)
        self._hold(selection.join(self.draws, more))

    def _warn(self) -> None:
        self._checks = screen(self.draws, self.model.problem.model)
        for remark in self._checks:
            if remark.caution:
                warnings.warn(str(remark), BugsWarning, stacklevel=3)

    def log_likelihood_draws(self) -> Draws:
        """The log density of each observed node in each draw, thinned if there are too many."""
        return self._replay(self.model.log_likelihood_monitors(), pointwise=True)

    def log_likelihood(self) -> dict[str, Floats]:
        """For each observed variable, its log densities, shaped (chain, draw, *its shape)."""
        return export.arrays_of(self.log_likelihood_draws())

    def replicates(self, *names: str) -> dict[str, Floats]:
        """New data simulated from each draw, for each observed variable or for those named."""
        monitors = self.model.replicate_monitors(list(names) or None)
        return export.arrays_of(self._replay(monitors, pointwise=True))

    def dic(self) -> Dic:
        if len(self.draws.values) != len(self._all_chains.values):
            raise refusal("DIC is taken over all the chains.", "Select iterations only.")
        return dic(self.sampler, self._all_chains)

    def waic(self) -> criteria.Criterion:
        return criteria.waic(self.log_likelihood_draws())

    def loo(self) -> criteria.Criterion:
        return criteria.loo(self.log_likelihood_draws())

    def conjugates(self) -> dict[str, exact.Conjugate]:
        """The posteriors that are known in closed form, by node."""
        return {each.node: exact.describe(each) for each in self.sampler.exact_posteriors()}

    def prior(self, *nodes: str, draws: int = 5000) -> Fit:
        """The same model simulated without its observations, which it then predicts."""
        return simulate_prior(self.model, nodes or None, draws, self.sampler.seed)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the model, data, draws and chains to one file, which `bugs.load` opens."""
        from bugs_kernel.runs import archive, manifest

        target = archive.as_path(path)
        manifest.write(target, self._captured())
        return target

    def _captured(self) -> SavedRun:
        from bugs_kernel.runs import saved

        ended = self._is_selection or self.sampler.iteration != self._iteration
        return saved.capture(self.sampler, self._all_chains, ended, self._chains)

    def __reduce__(self) -> tuple[object, ...]:
        """For `copy.deepcopy`, and for returning a fit from another process."""
        return Fit.from_saved, (self._captured(),)

    @classmethod
    def from_saved(cls, run: SavedRun) -> Fit:
        from bugs_kernel.runs import saved

        sampler = saved.resumed(run)
        fit = cls(sampler, saved.monitors_of(sampler.model, run.draws.columns), run.draws)
        fit._chains, fit._is_selection = run.shown, run.is_selection
        fit._hold(run.draws)
        return fit

    def to_dataframe(self, *nodes: str, tidy: bool = False) -> pd.DataFrame:
        """One column a node; or, if tidy, rows of chain, iteration, variable, node and value."""
        return export.to_dataframe(self.trace(*nodes), tidy)

    def to_arviz(self, log_likelihood: bool = False, predictive: bool = False) -> Any:
        """For ArviZ 0.x or 1.x, with indices from 1. Its `loo` and `plot_ppc` need the options."""
        groups = {"posterior": export.arrays_of(self.draws), "observed_data": self.observed}
        if log_likelihood:
            groups["log_likelihood"] = export.without_holes(self.log_likelihood())
        if predictive:
            groups["posterior_predictive"] = self.replicates()
        return export.to_arviz(groups)

    def to_coda(self, stem: str | os.PathLike[str] = "", *nodes: str) -> list[Path]:
        """Write <stem>CODAindex.txt and <stem>CODAchain1.txt and so on, and return their paths."""
        return coda.write_coda(self.trace(*nodes), stem)


def simulate_prior(
    model: Model, monitor: Sequence[str] | None = None, draws: int = 5000, seed: int | None = None
) -> Fit:
    """Draws from a compiled model's prior, and from its prior predictive distribution: two
    chains of `draws` each, since censoring or a cycle can rule out simulating forwards."""
    from bugs_kernel.sampling import Sampler

    unobserved = model.without_data()
    for plate in unobserved.plates:
        enclosed = np.isfinite(plate.upper.upper - plate.lower.lower).all()
        is_uniform = plate.distribution.name == "dflat" and enclosed
        if not (is_uniform or plate.distribution.proper(*plate.parameters)):
            raise BugsError(
                f"The prior of '{plate.name}' is improper, so it cannot be simulated.",
                plate.span,
                "Give it a proper prior, however vague.",
            )
    monitors = unobserved.monitors(None if monitor is None else list(monitor))
    sampler = Sampler(unobserved, 2, seed)
    sampler.warm_up(500)
    return Fit(sampler, monitors, sampler.draw(whole_number("draws", draws), monitors))
