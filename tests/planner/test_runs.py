"""What a seed fixes, what an interrupt keeps, overrides, and tails that samplers tend to miss."""

import numpy as np
import pytest
from posterior_checks import LIMIT, NA, draws_of, largest_gap, methods, sampler_for
from reference_posterior import Reference
from scipy import special

from bugs_kernel import BugsError
from bugs_kernel.sampling import sampler as sampler_module

MIXED = """
    mu ~ dnorm(0, 1)  tau ~ dgamma(2, 2)  rate ~ dgamma(2, 1)  edge ~ dunif(0, 3)  N ~ dpois(rate)
    seen ~ dpois(N / 2)  late ~ dnorm(step(edge - 1), 1)
    for (i in 1:4) { b[i] ~ dnorm(mu, tau)  z[i] ~ dbern(0.8)  y[i] ~ dpois(z[i] * exp(b[i])) }"""
DATA = {"y": [0, 3, NA, 1], "seen": 2, "late": 0.7}
HELD = ["mu", "tau", "rate", "edge", "N", "b[1]"]


def same(first, second, labels):
    return all(np.array_equal(first[label], second[label]) for label in labels)


def test_a_seed_fixes_the_draws_whatever_is_monitored():
    few, many, other = (
        draws_of(sampler_for(MIXED, DATA, seed=seed), labels, 300)
        for seed, labels in [(5, HELD), (5, [*HELD, "z", "y[3]", "deviance"]), (6, HELD)]
    )
    assert same(few, many, HELD)
    assert not any(same(few, other, [label]) for label in HELD)


def test_a_seed_fixes_the_draws_however_the_run_is_split():
    labels = [*HELD, "z[1]", "y[3]"]
    whole, sampler = draws_of(sampler_for(MIXED, DATA), labels, 300), sampler_for(MIXED, DATA)
    parts = [draws_of(sampler, labels, count) for count in (1, 98, 201)]
    assert same(whole, {k: np.hstack([part[k] for part in parts]) for k in labels}, labels)


def test_thinning_and_further_chains_change_no_draw():
    whole = draws_of(sampler_for(MIXED, DATA), HELD, 300)
    thinned = draws_of(sampler_for(MIXED, DATA, chains=3), HELD, 100, thin=3)
    assert all(np.array_equal(whole[k][:, 2::3], thinned[k][:2]) for k in HELD)


def test_an_interrupt_keeps_the_draws_so_far(monkeypatch):
    def report(progress):
        if min(progress.rows) > 20:
            raise KeyboardInterrupt

    monkeypatch.setattr(sampler_module, "FRAME_SECONDS", 0.001)
    sampler, unbroken = sampler_for(MIXED, DATA), sampler_for(MIXED, DATA)
    monitors = sampler.model.monitors(HELD)
    kept = sampler.draw(2_000_000, monitors, thin=5, report=lambda p: p.warming_up or report(p))
    count = kept.values.shape[1]
    assert kept.interrupted and 20 < count < 2_000_000
    assert np.array_equal(
        kept.values, unbroken.draw(count, unbroken.model.monitors(HELD), 5).values
    )
    assert sampler.draw(10, monitors, thin=5).start == kept.start + 5 * count


@pytest.mark.parametrize(
    ("updates", "expected"),
    [
        ({}, {"b": "NUTS", "tau": "NUTS", "rate": "conjugate gamma", "z": "summed out"}),
        ({"*": "slice"}, dict.fromkeys(["b", "tau", "rate", "z", "y"], "slice")),
        ({"*": "gibbs"}, {"b": "slice", "tau": "conjugate gamma", "z": "enumeration"}),
        ({"tau": "slice"}, {"b": "NUTS", "tau": "slice", "z": "summed out"}),
        ({"*": "nuts", "edge": "slice"}, {"rate": "NUTS", "N": "slice", "edge": "slice"}),
    ],
)
def test_overrides_are_followed(updates, expected):
    used = methods(sampler_for(MIXED, DATA, updates))
    assert {name: used[name] - {"forward", "prior proposals"} for name in expected} == {
        name: {method} for name, method in expected.items()
    }


@pytest.mark.parametrize(
    ("updates", "words"),
    [
        ({"sigma": "slice"}, "'sigma' has no update to choose"),
        ({"mu": "metropolis"}, "'metropolis' is not an update"),
        ({"N": "nuts"}, "NUTS cannot update 'N'"),
        ({"edge": "nuts"}, "NUTS cannot update 'edge'"),
    ],
)
def test_an_override_that_cannot_be_followed_is_refused(updates, words):
    with pytest.raises(BugsError, match=words):
        sampler_for(MIXED, DATA, updates)


def on_a_grid(name, values, logs):
    reference = Reference(f"{name} ~ dbern(0.5)")
    reference.values, reference.weights = {name: values}, special.softmax(logs)
    return reference


EFFECTS = np.array([28.0, 8, -3, 7, -1, 1, 18, 12])
ERRORS = np.array([15.0, 10, 16, 11, 9, 11, 10, 18])
PRECISIONS = np.exp(np.linspace(-12, 12, 2401))


def vague_prior(tau):
    """dgamma(0.001, 0.001), as a density of log(tau)."""
    return 0.001 * (np.log(tau) - tau)


@pytest.mark.parametrize(("updates", "method"), [({}, "conjugate normal"), ({"*": "nuts"}, "NUTS")])
def test_both_ends_of_a_normal_funnel(updates, method):
    text = """
        mu ~ dflat()  tau ~ dgamma(0.001, 0.001)
        for (i in 1:8) { b[i] ~ dnorm(mu, tau)  y[i] ~ dnorm(b[i], pow(s[i], -2)) }"""
    w = 1 / (ERRORS**2 + 1 / PRECISIONS[:, None])
    misfit = (w * (EFFECTS - (w @ EFFECTS / w.sum(1))[:, None]) ** 2).sum(1)
    logs = vague_prior(PRECISIONS) + 0.5 * (np.log(w).sum(1) - np.log(w.sum(1)) - misfit)
    sampler = sampler_for(text, {"y": EFFECTS, "s": ERRORS}, updates)
    gap = largest_gap(on_a_grid("tau", PRECISIONS, logs), draws_of(sampler, ["tau"], 25_000))
    assert methods(sampler)["b"] == {method}
    assert gap.errors < LIMIT and gap.typical_error < 0.01, gap


def test_both_ends_of_a_binomial_funnel():
    text = """
        mu ~ dnorm(0, 0.01)  tau ~ dgamma(0.001, 0.001)
        for (i in 1:8) { b[i] ~ dnorm(mu, tau)  y[i] ~ dbin(ilogit(b[i]), 20) }"""
    y, taus, mu = np.array([5, 9, 12, 7, 10, 6, 14, 8]), PRECISIONS[800::4], np.linspace(-4, 4, 81)
    scores, weights = np.polynomial.hermite_e.hermegauss(80)
    b = mu[:, None] + scores / np.sqrt(taus)[:, None, None]
    logs = sum(np.log(np.exp(k * b - 20 * np.logaddexp(0, b)) @ weights) for k in y)
    logs = vague_prior(taus) + special.logsumexp(logs - 0.005 * mu**2, axis=1)
    sampler = sampler_for(text, {"y": y})
    # Each point stands for the values up to halfway to the next.
    reference = on_a_grid("tau", taus * np.exp(0.02), logs)
    gap = largest_gap(reference, draws_of(sampler, ["tau"], 25_000))
    assert methods(sampler)["b"] == {"NUTS"}
    assert gap.errors < LIMIT and gap.typical_error < 0.01, gap
