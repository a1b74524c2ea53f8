"""What burn-in adds when the planned sweep proves dear, and how it measures that."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from posterior_checks import LIMIT, RIVALS, draws_of, gap_of, methods, sampler_for, use_extras
from reference_posterior import Reference
from scipy import signal, special, stats

from bugs_kernel.engine.runner import STOP
from bugs_kernel.sampling import contest
from bugs_kernel.sampling.mixing import Stretch, slowness

PETERSEN = """
    u ~ dbin(p, U)  m ~ dbin(p, 800)  p ~ dbeta(1, 1)
    size ~ dunif(0, 20)  U <- round(exp(size))"""
TOPICS = """
    for (k in 1:2) { phi[k, 1:10] ~ ddirch(beta[]) }
    for (d in 1:8) {
      theta[d, 1:2] ~ ddirch(alpha[])
      for (n in 1:20) { z[d, n] ~ dcat(theta[d,])  w[d, n] ~ dcat(phi[z[d, n],]) }
    }
    alike <- inprod(theta[1,], theta[2,])"""
WORDS = np.random.default_rng(1).integers(1, 6, (8, 20)) + 5 * (np.arange(8)[:, None] % 2)
TEXTS = {"w": WORDS, "alpha": [0.1, 0.1], "beta": np.ones(10)}


def autoregression(correlation, length, seed=1):
    noise = np.random.default_rng(seed).normal(size=(length + 500, 1))
    return signal.lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], noise, axis=0)[500:]


def lag_one(draws):
    return np.mean([np.corrcoef(chain[1:], chain[:-1])[0, 1] for chain in draws])


@settings(max_examples=20)
@given(st.floats(0.6, 0.95), st.integers(1, 5))
def test_slowness_is_the_autocorrelation_time(correlation, every):
    [[found]] = slowness(Stretch(autoregression(correlation, 20_000), every, 0.0))
    assert found == pytest.approx(every * (1 + correlation) / (1 - correlation), rel=0.25)


def test_a_chain_that_is_stuck_in_a_corner_counts_as_slow():
    wide, corner = autoregression(0.0, 300), 0.01 * autoregression(0.0, 300, seed=2)
    brisk, stuck = slowness(Stretch(wide, 1, 0.0), Stretch(corner, 1, 0.0))
    assert brisk < 2 and stuck > 20


def test_a_rounded_population_moves_along_its_ridge():
    sampler = sampler_for(PETERSEN, {"u": 9000, "m": 30})
    p, population = map(draws_of(sampler, ["p", "U"], 10_000).get, "pU")
    assert "relaxed paths" in methods(sampler)["size"]
    assert (population == np.round(population)).all() and lag_one(p) < 0.3
    # Under a prior of 1 / U, the unmarked catch says nothing about p.
    shares = [0.025, 0.5, 0.975]
    below = p.reshape(-1, 1) < stats.beta.ppf(shares, 31, 771)
    assert below.mean(axis=0) == pytest.approx(shares, abs=0.012)


def test_counts_at_many_sites_move_with_their_detection():
    random = np.random.default_rng(2)
    y = random.binomial(random.poisson(60, (20, 1)), 0.5, (20, 6))
    text = """
        for (i in 1:20) { N[i] ~ dpois(rate)  for (j in 1:6) { y[i, j] ~ dbin(p, N[i]) } }
        rate ~ dunif(0, 200)  p ~ dunif(0, 1)"""
    sampler = sampler_for(text, {"y": y})
    p = draws_of(sampler, ["p"], 10_000)["p"]
    chances, seen, n = np.linspace(0.1, 0.9, 161), y.mean() + np.linspace(-7, 7, 29), np.arange(400)
    by_count = stats.binom.logpmf(y[:, :, None, None], n, chances[:, None]).sum(axis=1)
    rates = seen[:, None] / chances
    prior = stats.poisson.logpmf(n, rates[:, None, :, None])
    logs = special.logsumexp(prior + by_count, axis=-1).sum(axis=1) - np.log(chances)
    weights = special.softmax(np.where(rates <= 200, logs, -np.inf)).sum(axis=0)
    assert "relaxed paths" in methods(sampler)["N"] and lag_one(p) < 0.8
    assert p.mean() == pytest.approx(weights @ chances, abs=0.008)


@pytest.mark.parametrize("dialect", ["jags", "bugs"])
def test_topics_go_to_gibbs_sweeps_and_keep_their_posterior(dialect):
    planned, gibbs = (
        sampler_for(TOPICS, TEXTS, updates, dialect=dialect) for updates in (None, {"*": "gibbs"})
    )
    found, expected = (draws_of(each, ["alike"], 10_000)["alike"] for each in (planned, gibbs))
    assert methods(planned)["phi"] == {"NUTS", "Gibbs sweeps"}
    assert methods(gibbs)["phi"] == {"conjugate Dirichlet"}
    assert found.mean() == pytest.approx(expected.mean(), abs=0.003)


@pytest.mark.parametrize("updates", [{"*": "nuts"}, {"phi": "nuts"}])
def test_asking_for_nuts_rules_out_any_rival(updates):
    sampler = sampler_for(TOPICS, TEXTS, updates)
    sampler.warm_up(1000)
    assert methods(sampler)["theta"] == {"NUTS"}


def test_a_model_that_mixes_well_builds_no_rival():
    text = "for (i in 1:5) { y[i] ~ dpois(exp(a + b * i)) }  a ~ dnorm(0, 0.01)  b ~ dnorm(0, 0.01)"
    sampler = sampler_for(text, {"y": [3, 5, 4, 9, 12]})
    sampler.warm_up(1000)
    assert not sampler._plan.built
    assert not RIVALS & set().union(*methods(sampler).values())


def test_an_interrupt_during_a_trial_loses_nothing(monkeypatch):
    def interrupted(held, extra):
        held.chain.control[STOP] = 1
        return audition(held, extra)

    sampler, audition = sampler_for(TOPICS, TEXTS), contest._audition
    with monkeypatch.context() as patch:
        patch.setattr(contest, "_audition", interrupted)
        sampler.warm_up(1000)
    for _ in range(2):
        assert sampler.warm_up(1000)
    assert all(chain.extras == [sampler._plan.gibbs] for chain in sampler._chains)
    assert np.isfinite(draws_of(sampler, ["alike"], 100)["alike"]).all()


def test_relaxed_paths_keep_counts_beyond_the_limit_of_one_branch():
    text = "k ~ dbern(0.5)\nN ~ dbin(0.9, 4 + 3 * k)\nx ~ dnorm(N, 1)\ny ~ dnorm(x, 1)"
    sampler = sampler_for(text, {"y": 5})
    assert all(use_extras(sampler, {"relaxed paths"}))
    assert methods(sampler)["k"] == {"summed out"}
    assert gap_of(sampler, Reference(text, {"y": 5})).errors < LIMIT
