"""Plates large enough for the planner's orderings and budgets to matter, against exact answers."""

import numpy as np
import pytest
from posterior_checks import LIMIT, NA, methods, sampler_for
from scipy import stats

from bugs_kernel.planner import discrete

RANDOM = np.random.default_rng(0)
MOVES = np.array([[0.8, 0.2, 0.0], [0.1, 0.6, 0.3], [0.25, 0.05, 0.7]])
MARKOV = """
    z[1] ~ dcat(P[2,])
    for (t in 2:T) { z[t] ~ dcat(P[z[t - 1],]) }
    for (t in 1:T) { y[t] ~ dnorm(z[t], 1) }"""


def all_draws(sampler, name, draws, thin=1):
    values = sampler.draw(draws, sampler.model.monitors([name]), thin).values
    return values.reshape(-1, values.shape[-1])


def forward_backward(y):
    """The probability of each pair of states at each two neighbouring times."""
    fits = np.nan_to_num(stats.norm.pdf(y[:, None], [1, 2, 3]), nan=1.0)
    ahead, behind = [MOVES[1] * fits[0]], [np.ones(3)]
    for t in range(1, len(y)):
        ahead.append(ahead[-1] @ MOVES * fits[t] / ahead[-1].sum())
        behind.insert(0, MOVES @ (fits[-t] * behind[0]) / behind[0].sum())
    pairs = np.array(ahead)[:-1, :, None] * MOVES * (fits * behind)[1:, None, :]
    return pairs / pairs.sum(axis=(1, 2), keepdims=True)


@pytest.mark.parametrize(
    ("length", "rounds", "expected", "thin"),
    [
        (12, None, {"summed out", "forward"}, 1),
        (300, None, {"summed out", "forward"}, 1),
        (40, 3, {"summed out", "forward", "enumeration"}, 40),
    ],
    ids=["from the ends", "by halves", "in part"],
)
def test_a_hidden_markov_chain(length, rounds, expected, thin, monkeypatch):
    if rounds:
        monkeypatch.setattr(discrete, "MOST_ROUNDS", rounds)
    y = np.random.default_rng(length).normal(2, 1.2, length)
    y[[3, -2, -1]] = NA
    sampler = sampler_for(MARKOV, {"T": length, "P": MOVES, "y": y})
    states = np.eye(3)[all_draws(sampler, "z", 2000, thin).astype(int) - 1]
    found = np.einsum("nti,ntj->tij", states[:, :-1], states[:, 1:]) / len(states)
    exact = forward_backward(y)
    assert methods(sampler)["z"] == expected
    assert (found[exact == 0] == 0).all()
    assert (np.abs(found - exact) < LIMIT * np.sqrt((exact + 1e-3) / len(states))).all()


def test_crossed_effects_and_a_random_walk_are_one_exact_draw():
    text = """
        for (j in 1:30) { a[j] ~ dnorm(m, 2) }  m ~ dnorm(3, 0.5)
        b[1] ~ dnorm(0, 1)  for (k in 2:40) { b[k] ~ dnorm(0.9 * b[k - 1], 5) }
        for (i in 1:150) { y[i] ~ dnorm(a[g[i]] + x[i] * b[h[i]], t[i]) }
        all <- c(a[], b[], m)"""
    g, h = np.r_[np.arange(30), RANDOM.integers(30, size=120)], RANDOM.integers(40, size=150)
    x, y, t = RANDOM.normal(size=150), RANDOM.normal(3, 1, 150), RANDOM.gamma(3, size=150)
    unit, h[0] = np.eye(71), 39
    rows = [unit[:30] - unit[70], unit[[70, 30]], unit[31:70] - 0.9 * unit[30:69]]
    design = np.vstack([*rows, unit[g] + x[:, None] * unit[30 + h]])
    weights = np.r_[np.full(30, 2), 0.5, 1, np.full(39, 5), t]
    precision = design.T @ (weights[:, None] * design)
    mean = np.linalg.solve(
        precision, design.T @ (weights * np.r_[np.zeros(30), 3, np.zeros(40), y])
    )
    sampler = sampler_for(text, {"g": g + 1, "h": h + 1, "x": x, "y": y, "t": t})
    scores = (all_draws(sampler, "all", 5000) - mean) @ np.linalg.cholesky(precision)
    assert len(sampler._plan.updates) == 1
    assert np.abs(scores.mean(axis=0)).max() < LIMIT / 100
    assert np.abs(np.cov(scores.T) - unit).max() < 1.4 * LIMIT / 100


@pytest.mark.parametrize("law", ["dpois(20)", "dgamma(20, 1)"])
def test_a_large_plate_of_slices_that_give_up_early(law):
    """Past 32 coordinates, one that is not done after a few tries stays where it was."""
    text = f"for (i in 1:200) {{ x[i] ~ {law} T(15,) }}"
    x = all_draws(sampler_for(text, None, {"x": "slice"}), "x", 1000)
    exact = stats.poisson(20) if "dpois" in law else stats.gamma(20)
    limits, below = np.array([16, 20, 25, 32]), exact.cdf(15 - 1e-9)
    expected = (exact.cdf(limits) - below) / (1 - below)
    assert (x[..., None] <= limits).mean(axis=(0, 1)) == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize("updates", [None, {"*": "slice"}])
@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_the_units_of_the_data_do_not_matter(unit, updates):
    text = """
        m ~ dflat()  s ~ dunif(0, 1000 * unit)
        for (i in 1:20) { y[i] ~ dlogis(m, 1 / s) }
        both <- c(m, s) / unit"""
    y, m, s = stats.logistic.ppf(np.arange(1, 21) / 21, 50), *np.ogrid[45:55:200j, 0.2:4:200j]
    weights = np.exp(stats.logistic.logpdf(y[:, None, None], m, s).sum(axis=0))
    expected = [(weights * each).sum() / weights.sum() for each in (m, s)]
    sampler = sampler_for(text, {"y": y * unit, "unit": unit}, updates)
    assert all_draws(sampler, "both", 4000).mean(axis=0) == pytest.approx(expected, abs=0.03)


def test_a_mixture_with_components_to_spare():
    text = """
        for (k in 1:8) { m[k] ~ dnorm(0, 1.0E-6)  t[k] ~ dgamma(0.01, 0.01) }  p[1:8] ~ ddirch(a[])
        for (i in 1:80) { z[i] ~ dcat(p[])  y[i] ~ dnorm(m[z[i]], t[z[i]]) }
        own <- m[z[20]]"""
    group = stats.norm.ppf(np.arange(1, 41) / 41, 10)
    sampler = sampler_for(text, {"a": np.full(8, 1 / 8), "y": np.r_[group, group + 10]})
    own = all_draws(sampler, "own", 2000)
    assert methods(sampler)["z"] == {"enumeration"}
    exact = stats.t.ppf([0.1, 0.5, 0.9], 39, 10, stats.sem(group))
    assert np.quantile(own, [0.1, 0.5, 0.9]) == pytest.approx(exact, abs=0.025)


def smoothing_sd(text, y):
    sampler = sampler_for(text + "  s ~ dunif(0, 1)  tau <- pow(s, -2)", {"y": y})
    return sampler.draw(4000, sampler.model.monitors(["s"])).values[..., 0]


@pytest.mark.parametrize(
    ("text", "shape"),
    [
        pytest.param(
            """x[1] ~ dnorm(0, 0.1)  x[2] ~ dnorm(0, 0.1)
            for (t in 3:40) { x[t] ~ dnorm(2 * x[t - 1] - x[t - 2], tau) }
            for (t in 1:40) { y[t] ~ dpois(exp(x[t])) }""",
            (40,),
            id="second-order walk",
        ),
        pytest.param(
            """for (i in 1:20) {
              x[i, 1] ~ dnorm(0, 0.1)
              for (t in 2:8) { x[i, t] ~ dnorm(x[i, t - 1], tau) }
              for (t in 1:8) { y[i, t] ~ dpois(exp(x[i, t])) }
            }""",
            (20, 8),
            id="many short walks",
        ),
    ],
)
def test_the_scale_of_a_smooth_walk_mixes(text, shape):
    """The counts have no trend, so the posterior of s reaches right down into the funnel."""
    s = smoothing_sd(text, np.random.default_rng(1).poisson(5, shape))
    for chain in s:
        assert np.corrcoef(chain[5:], chain[:-5])[0, 1] < 0.3
    assert s[0].mean() == pytest.approx(s[1].mean(), rel=0.2)
