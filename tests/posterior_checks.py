"""Running a model, and measuring how far its draws are from a reference posterior."""

import os
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from reference_posterior import Reference

from bugs_kernel.graph import compile_model
from bugs_kernel.language.inputs import gather
from bugs_kernel.sampling import Sampler

SCALE = int(os.environ.get("BUGS_CALIBRATION_SCALE", "1"))
NA = np.nan
LIMIT = 5.0  # Standard errors. A run makes tens of thousands of comparisons.
LEVELS = 0.05, 0.25, 0.5, 0.75, 0.95
BATCHES, MOST_NODES = 25, 16
RIVALS = {"Gibbs sweeps", "relaxed paths"}
EXTRAS = RIVALS | {"interweaving", "exact draws of its effects", "slice"}


class Gap(NamedTuple):
    """The event whose probability is the most standard errors from the reference's."""

    errors: float
    event: str
    found: float
    expected: float
    compared: int
    typical_error: float


def sampler_for(text, data=None, updates=None, inits=None, seed=1, dialect=None, chains=2):
    problem = gather("model {\n" + text + "\n}", data or None, inits, dialect=dialect)
    return Sampler(compile_model(problem), chains, seed, updates)


def methods(sampler):
    """The updates that each variable got."""
    found = {}
    for choice in sampler.choices:
        found.setdefault(choice.variable, set()).add(choice.method)
    return found


def use_extras(sampler, wanted):
    """Use these moves, which burn-in would add only if mixing were slow. Returns their updates."""
    extras = [k for k, extra in enumerate(sampler._plan.extras) if extra.choice.method in wanted]
    for chain in sampler._chains:
        for extra in extras:
            chain.use_extra(extra)
    return [sampler._plan.extra_updates(extra) for extra in extras]


def draws_of(sampler, labels, draws, thin=1):
    """For each label, an array shaped (chain, draw)."""
    found = sampler.draw(draws, sampler.model.monitors(list(labels)), thin)
    return {label: found.values[:, :, k] for k, label in enumerate(found.columns.labels)}


def _events(reference, labels):
    """Each node below each of some quantiles, and pairs of nodes on the same side of a median."""
    medians = {}
    for label in labels:
        values = reference.values[label]
        order = np.argsort(values)
        at = np.searchsorted(np.cumsum(reference.weights[order]), LEVELS)
        quantiles = values[order[at]]
        medians[label] = quantiles[2] if quantiles[2] < quantiles[-1] else quantiles[0]
        for limit in np.unique(quantiles):
            yield f"{label} <= {limit:.4g}", lambda x, a=label, limit=limit: x[a] <= limit
        if (quantiles == np.round(quantiles)).all():
            yield f"{label} < {quantiles[0]:g}", lambda x, a=label, q=quantiles[0]: x[a] < q
    for a, b in pairwise(labels):
        yield f"{a} with {b}", lambda x, a=a, b=b: (x[a] <= medians[a]) == (x[b] <= medians[b])


def _chance(happened):
    """With its squared standard error, by batch means."""
    batches = happened.reshape(len(happened) * BATCHES, -1).mean(axis=1)
    return batches.mean(), batches.var(ddof=1) / len(batches)


def largest_gap(reference, draws, rival=None):
    """From the reference, or else from rival draws at the events that the reference suggests."""
    labels = [label for label in reference.values if label in draws]
    rows, size = [], draws[labels[0]].size
    for name, event in _events(reference, labels):
        found, variance = _chance(event(draws))
        if rival is None:
            happened, weights = event(reference.values), reference.weights
            expected = weights @ happened
            other = 0.0 if reference.exact else weights**2 @ (happened - expected) ** 2
        else:
            expected, other = _chance(event(rival))
        # A rare event may not turn up in any batch, which does not make its estimate exact.
        least = (abs(expected * (1 - expected)) + 4 / size) / size
        error = np.sqrt(max(variance, least) + other)
        rows.append((abs(found - expected) / error, name, found, expected, error))
    errors, name, found, expected, _ = max(rows)
    typical = float(np.median([row[4] for row in rows]))
    return Gap(float(errors), name, float(found), float(expected), len(rows), typical)


def some_nodes(reference):
    labels = list(reference.values)
    return [labels[k] for k in np.unique(np.linspace(0, len(labels) - 1, MOST_NODES).astype(int))]


def gap_of(sampler, reference, draws=10_000, thin=1):
    return largest_gap(reference, draws_of(sampler, some_nodes(reference), draws, thin))


def assert_exact(text, data=None, updates=None, inits=None, dialect=None, draws=10_000):
    """The model's draws agree with its reference posterior. Returns the updates used."""
    reference = Reference(text, data)
    assert reference.effective_points > 500
    sampler = sampler_for(text, data, updates, inits, dialect=dialect)
    gap = gap_of(sampler, reference, draws)
    assert gap.errors < LIMIT, (gap, methods(sampler))
    assert gap.typical_error < 0.02, "the chains mix too slowly for this check to mean much"
    return methods(sampler)


def report(*facts):
    """Figures for docs/calibration.md, shown by `pytest -s`."""
    print("\nFIGURE", *facts, sep=" | ")
