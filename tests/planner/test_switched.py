"""Unknowns that an indicator switches off."""

import numpy as np
import pytest
from posterior_checks import assert_exact, draws_of, methods, sampler_for
from scipy import stats

SELECTION = """
    for (i in 1:30) { y[i] ~ dbern(ilogit(a + inprod(x[i,], b[]))) }
    for (j in 1:4) { g[j] ~ dbern(0.5)  slab[j] ~ dt(0, 1, 1)  b[j] <- g[j] * slab[j] }
    a ~ dnorm(0, 1)"""


def test_only_the_nodes_with_a_switch_of_their_own_get_prior_proposals():
    data = {"x": np.random.default_rng(1).normal(size=(30, 4)), "y": [0, 1] * 15}
    used = methods(sampler_for(SELECTION, data))
    assert (used["slab"], used["a"]) == ({"slice", "prior proposals"}, {"slice"})


def test_a_rate_that_rests_on_many_switches_has_none_of_its_own():
    text = """
        for (i in 1:12) { z[i] ~ dbern(0.5)  y[i] ~ dpois(z[i] * exp(a)) }  a ~ dnorm(0, 1)"""
    assert methods(sampler_for(text, {"y": [0, 2] * 6}, {"z": "gibbs"}))["a"] == {"slice"}


@pytest.mark.parametrize(
    "prior", ["dt(0, 1, 2)", "dunif(-3, 5)", "dlnorm(0, s)", "dnorm(s, 1) T(0, 2 * s)"]
)
def test_the_posterior_is_exact(prior):
    text = f"s ~ dgamma(4, 3)\nb ~ {prior}\ng ~ dbern(0.3)\ny ~ dbin(ilogit(g * b), 8)"
    assert "prior proposals" in assert_exact(text, {"y": 7}, {"g": "gibbs"})["b"]


def test_a_slab_far_out_in_its_tails_does_not_keep_its_switch_off():
    text = "g ~ dbern(0.5)  b ~ dt(0, 0.04, 1)  y ~ dt(g * b, 25, 30)"
    g = draws_of(sampler_for(text, {"y": 0.6}, {"g": "gibbs"}), ["g"], 50_000)["g"]
    grid = np.linspace(-5, 5, 4001)
    on = np.trapezoid(stats.cauchy.pdf(grid, 0, 5) * stats.t.pdf(0.6, 30, grid, 0.2), grid)
    assert g.mean() == pytest.approx(on / (on + stats.t.pdf(0.6, 30, 0, 0.2)), abs=0.03)
    longest_off = np.diff(np.flatnonzero(g.ravel())).max()
    assert longest_off < 600
