"""Starts are found without inits, and burn-in recovers from bad ones."""

import numpy as np
import pytest
from posterior_checks import draws_of, sampler_for
from scipy import stats

from bugs_kernel import BugsError

RANDOM = np.random.default_rng(0)
HEIGHTS = np.round(170 + 10 * RANDOM.normal(size=30))
CLUSTERS = np.r_[540 + 3 * RANDOM.normal(size=30), 560 + 3 * RANDOM.normal(size=30)]
VAGUE = "mu ~ dnorm(0, 1.0E-8) tau ~ dgamma(0.001, 0.001)"


def chain_means(text, data, label, **settings):
    return draws_of(sampler_for(text, data, **settings), [label], 1000)[label].mean(axis=1)


@pytest.mark.parametrize("updates", [None, {"*": "gibbs"}, {"*": "slice"}])
def test_survival_states_fit_the_sightings(updates):
    text = """
        phi ~ dunif(0, 1)
        for (i in 1:3) {
          z[i,1] <- 1
          for (t in 2:30) { z[i,t] ~ dbern(phi * z[i,t-1])  y[i,t] ~ dbern(0.5 * z[i,t]) }
        }"""
    y = np.zeros((3, 30))
    y[:, -1] = 1
    means = chain_means(text, {"y": y}, "phi", updates=updates)
    assert means == pytest.approx(88 / 89, abs=0.003)


def test_an_abundance_starts_above_its_removals():
    text = "N ~ dpois(9000) y[1] ~ dbin(0.5, N) y[2] ~ dbin(0.5, N - y[1])"
    assert chain_means(text, {"y": [5000, 4900]}, "N") == pytest.approx(9900 + 2250, abs=12)


@pytest.mark.parametrize(
    "rounding",
    [
        "y[i] ~ dunif(m[i] - 0.5, m[i] + 0.5)",
        "one[i] <- 1  one[i] ~ dbern(step(m[i] - y[i] + 0.5) * step(y[i] + 0.5 - m[i]))",
    ],
)
def test_narrow_windows_far_from_the_prior_are_found(rounding):
    text = f"{VAGUE} for (i in 1:8) {{ m[i] ~ dnorm(mu, tau) {rounding} }}"
    assert chain_means(text, {"y": HEIGHTS[:8]}, "mu") == pytest.approx(HEIGHTS[:8].mean(), abs=0.6)


@pytest.mark.parametrize("seed", [1, 2])
def test_cut_points_that_only_the_data_put_in_order(seed):
    text = """
        for (k in 1:8) { c[k] ~ dnorm(0, 0.01) }
        b ~ dnorm(0, 1)
        for (i in 1:45) {
          for (k in 1:8) { Q[i,k] <- ilogit(c[k] - b * x[i]) }
          p[i,1] <- Q[i,1]  p[i,9] <- 1 - Q[i,8]
          for (k in 2:8) { p[i,k] <- Q[i,k] - Q[i,k-1] }
          y[i] ~ dcat(p[i,])
        }"""
    data = {"y": np.tile(np.arange(1, 10), 5), "x": np.repeat(np.arange(-2, 3), 9)}
    found = draws_of(sampler_for(text, data, seed=seed), ["c[1]", "c[8]"], 1000)
    assert (found["c[1]"] + found["c[8]"]).mean(axis=1) == pytest.approx(0, abs=0.15)  # Symmetry.


@pytest.mark.parametrize("mean", ["m[z[i] + 1]", "z[i] * m[1] + (1 - z[i]) * m[2]"])
def test_the_components_of_a_mixture_all_reach_the_data(mean):
    text = f"""
        for (k in 1:2) {{ m[k] ~ dnorm(0, 1.0E-8) }}  tau ~ dgamma(0.01, 0.01)  p ~ dunif(0, 1)
        for (i in 1:60) {{ z[i] ~ dbern(p)  y[i] ~ dnorm({mean}, tau) }}
        gap <- abs(m[1] - m[2])"""
    expected = CLUSTERS[30:].mean() - CLUSTERS[:30].mean()
    gaps = chain_means(text, {"y": CLUSTERS}, "gap", chains=8)
    # An empty component is a real mode too, which about one chain in fifty still falls into.
    assert (np.abs(gaps - expected) < 0.3).sum() >= 7


def test_inits_for_summed_out_labels_say_which_component_is_which():
    text = """
        for (k in 1:2) { m[k] ~ dnorm(0, 1.0E-8) }
        for (i in 1:60) { z[i] ~ dcat(w[])  y[i] ~ dnorm(m[z[i]], 0.1) }"""
    inits = [{"z": np.repeat([1, 2], 30)}, {"z": np.repeat([2, 1], 30)}]
    means = chain_means(text, {"y": CLUSTERS, "w": [1, 1]}, "m[1]", inits=inits)
    assert means == pytest.approx(CLUSTERS.reshape(2, 30).mean(axis=1), abs=0.3)


@pytest.mark.parametrize("updates", [None, {"*": "gibbs"}])
@pytest.mark.parametrize(
    "inits",
    [
        {"mu": 200, "tau": 1e-8, "b": np.full(20, -300.0)},
        {"mu": 50, "tau": 1e8},
        {"mu": -1e4},
        {"mu": 10, "tau": 1e-4, "b": np.linspace(-60, 60, 20)},
    ],
)
def test_burn_in_recovers_from_far_out(inits, updates):
    text = f"{VAGUE} for (i in 1:20) {{ b[i] ~ dnorm(mu, tau)  y[i] ~ dpois(exp(b[i])) }}"
    y = np.round(np.geomspace(100, 900, 20))
    means = chain_means(text, {"y": y}, "mu", inits=inits, updates=updates)
    assert means == pytest.approx(np.log(y).mean(), abs=0.03)


def test_impossible_inits_are_moved_with_a_note():
    sampler = sampler_for("N ~ dpois(5) y ~ dbin(0.5, N)", {"y": 7}, {"N": "gibbs"}, {"N": 2})
    assert "initial values of N were moved" in sampler.remarks[0].message
    assert draws_of(sampler, ["N"], 4000)["N"].mean() == pytest.approx(9.5, abs=0.12)


def test_a_model_with_no_possible_state_is_refused():
    text = "a ~ dunif(0, 5)\ny[1] ~ dunif(a - 1, a + 1)\ny[2] ~ dunif(a - 1, a + 1)"
    with pytest.raises(BugsError, match=r"y\[\d\] = \d is impossible"):
        sampler_for(text, {"y": [1, 4]})


def test_loadings_start_so_that_their_anchor_sets_their_sign():
    text = """
        for (i in 1:80) {
          f[i] ~ dnorm(0, t)
          for (j in 1:3) { y[i,j] ~ dnorm(nu[j] + w[j] * f[i], tau[j]) }
        }
        for (j in 1:3) { nu[j] ~ dnorm(0, 0.001)  w[j] ~ dnorm(0, 0.01)  tau[j] ~ dgamma(1, 0.5) }
        t ~ dgamma(1, 0.5)"""
    random = np.random.default_rng(1)
    y = 4 + random.normal(size=(80, 1)) + 0.6 * random.normal(size=(80, 3))
    assert (chain_means(text, {"y": y, "w": [1, np.nan, np.nan]}, "w[3]", chains=24) > 0.5).all()


def test_a_peak_far_from_the_start_is_found_by_most_chains():
    text = """
        for (i in 1:45) { y[i] ~ dpois(b + h * exp(-pow(day[i] - m, 2) / (2 * s * s))) }
        h ~ dunif(0, 1000)  m ~ dnorm(0, 1.0E-6)  s ~ dunif(0, 100)  b ~ dunif(0, 100)"""
    day = np.arange(100, 280, 4)
    y = np.random.default_rng(1).poisson(2 + 40 * np.exp(-((day - 200) ** 2) / 450))
    assert (abs(chain_means(text, {"y": y, "day": day}, "m", chains=12) - 200) < 3).sum() >= 8


def test_a_search_never_lands_exactly_on_a_limit():
    """At xi = 1 or -1 alone, a negative z has a power, and the likelihood can be huge."""
    text = """
        for (i in 1:60) {
          z[i] <- 1 + xi * (y[i] - mu) / sigma
          one[i] ~ dbern(pow(z[i], -1 / xi - 1) * exp(-pow(z[i], -1 / xi)) / sigma / 10000)
        }
        mu ~ dnorm(0, 1.0E-6)  sigma ~ dunif(0, 500)  xi ~ dunif(-1, 1)"""
    data = {"y": np.random.default_rng(1).gumbel(95, 20, 60), "one": np.ones(60)}
    means = chain_means(text, data, "xi", inits={"mu": 100, "sigma": 30, "xi": 0.1})
    assert (abs(means) < 0.3).all()


def test_one_part_of_an_observed_sum_may_be_a_share_of_the_other():
    sampler = sampler_for("A ~ dpois(3)  B ~ dbin(0.4, A)  y ~ dsum(A, B)", {"y": 5})
    a = np.arange(3, 6)
    weights = stats.poisson.pmf(a, 3) * stats.binom.pmf(5 - a, a, 0.4)
    found = draws_of(sampler, ["A"], 5000)["A"].mean()
    assert found == pytest.approx(np.average(a, weights=weights), abs=0.04)


def test_a_count_with_no_effort_is_explained():
    text = """r ~ dgamma(3, 1)  p ~ dbeta(3, 3)
        for (i in 1:2) { N[i] ~ dpois(r)  y[i] ~ dbin(effort[i] * p, N[i]) }"""
    with pytest.raises(BugsError, match=r"y\[1\] = 1 is impossible"):
        sampler_for(text, {"effort": [0, 1], "y": [1, 2]})


@pytest.mark.parametrize("seed", range(3))
def test_a_long_chain_of_survivors_finds_a_start(seed):
    text = """s ~ dbeta(50, 1)  N[1] ~ dpois(60)  y ~ dbin(0.9, N[150])  v ~ dnorm(N[150], 0.01)
        for (t in 2:150) { N[t] ~ dbin(s, N[t - 1]) }"""
    sampler = sampler_for(text, {"y": 20, "v": 22}, {"N": "gibbs"}, seed=seed)
    assert (draws_of(sampler, ["N[150]"], 50)["N[150]"] >= 20).all()


def test_a_population_that_must_outlast_its_harvest_finds_a_start():
    text = """s ~ dbeta(1, 1)  f ~ dunif(0, 2)  N[1] ~ dpois(100)
        for (t in 1:15) {
          H[t] ~ dbin(0.2, N[t])
          S[t] ~ dbin(s, N[t] - H[t])  R[t] ~ dpois(f * S[t])  N[t + 1] <- S[t] + R[t]
        }"""
    sampler = sampler_for(text, {"H": [20, 25, 18] * 5}, chains=8)
    assert draws_of(sampler, ["N[15]"], 500)["N[15]"].mean(axis=1) == pytest.approx(95, abs=25)
