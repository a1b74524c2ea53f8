"""Counts that are summed out in closed form, and near misses that must not be."""

import numpy as np
import pytest
from posterior_checks import assert_exact, draws_of, methods, sampler_for
from scipy import stats

import bugs_kernel as bugs

SHARE = "p ~ dbeta(2, 3); "
WIDE = "N ~ dbin(0.01, 400); "  # Too many values for a table.


def case(name, lines, summed, **data):
    return pytest.param(lines.replace("; ", "\n"), data, summed, id=name)


CASES = [
    case("thinned Poisson", SHARE + "r ~ dgamma(4, 1); N ~ dpois(r); y ~ dbin(p, N)", True, y=3),
    case("thinned binomial", SHARE + WIDE + "y ~ dbin(p, N)", True, y=2),
    case("thinned negative binomial", SHARE + "N ~ dnegbin(0.4, 2.5); y ~ dbin(p, N)", True, y=2),
    case("nothing seen", SHARE + "N ~ dpois(4); y ~ dbin(p, N)", True, y=0),
    case(
        "removal",
        SHARE + "N ~ dpois(9); y[1] ~ dbin(p, N); y[2] ~ dbin(p, N - y[1])",
        True,
        y=[4, 2],
    ),
    case("twice thinned", SHARE + "M ~ dpois(8); N ~ dbin(p, M); y ~ dbin(0.7, N)", True, y=2),
    case(
        "zero-inflated",
        SHARE + "z ~ dbern(0.6); N ~ dpois(3 * z); y ~ dbin(p, N)",
        True,
        y=0,
    ),
    case("none arrive", SHARE + "N ~ dpois(3); y ~ dpois(p * N)", True, y=0),
    case(
        "chance that may be 1", "a ~ dunif(0, 2); N ~ dpois(4); y ~ dbin(min(a, 1), N)", True, y=3
    ),
    case(
        "two visits", SHARE + "N ~ dpois(4); for (i in 1:2) { y[i] ~ dbin(p, N) }", False, y=[1, 2]
    ),
    case("limit above the data", SHARE + "N ~ dpois(3) T(3,); y ~ dbin(p, N)", False, y=1),
    case("limit that moves", "k ~ dpois(2); N ~ dpois(3) T(k,); y ~ dbin(0.5, N)", False, y=1),
    case("second look", SHARE + "N ~ dpois(4); y ~ dbin(p, N); v ~ dnorm(N, 1)", False, y=1, v=5),
    case("double the trials", SHARE + "N ~ dpois(3); y ~ dbin(p, 2 * N)", False, y=3),
    case(
        "a wall at the top",
        SHARE + "N ~ dpois(6); y ~ dbin(p, N); o ~ dinterval(N - p, 4)",
        False,
        y=2,
        o=0,
    ),
]


@pytest.mark.parametrize(("text", "data", "summed"), CASES)
def test_the_posterior_is_exact(text, data, summed):
    assert (assert_exact(text, data)["N"] == {"summed out"}) == summed


def test_trials_that_may_all_succeed_keep_that_chance():
    text = "a ~ dunif(0.98, 1.02)  N ~ dbin(min(a, 1), 400)  y ~ dbin(0.01, N)"
    a = draws_of(sampler_for(text, {"y": 4}), ["a"], 20_000)["a"]
    assert (a > 1).mean() == pytest.approx(0.5, abs=0.05)


def test_a_latent_multinomial_loses_all_its_counts():
    text = """
        p[1:3] ~ ddirch(one[])  x[1:3] ~ dmulti(p[], 900)
        for (k in 1:3) { y[k] ~ dbin(0.01, x[k]) }"""
    y = np.array([1, 6, 3])
    sampler = sampler_for(text, {"one": [1, 1, 1], "y": y})
    found = draws_of(sampler, ["p", "x"], 20_000)
    p, x = (np.array([found[f"{name}[{k}]"] for k in (1, 2, 3)]) for name in "px")
    assert methods(sampler)["x"] == {"summed out"}
    assert (x.sum(axis=0) == 900).all()
    assert p.mean(axis=(1, 2)) == pytest.approx((y + 1) / 13, abs=0.004)
    assert x.mean(axis=(1, 2)) == pytest.approx(y + 890 * (y + 1) / 13, abs=4)


def test_the_parts_of_an_observed_sum_split_as_a_binomial():
    text = "r ~ dgamma(3, 0.01)  a ~ dpois(r)  b ~ dpois(200)  y ~ dsum(a, b)"
    r, a = map(draws_of(sampler_for(text, {"y": 520}), ["r", "a"], 20_000).get, "ra")
    grid = np.linspace(200, 460, 2000)
    weights = stats.gamma.pdf(grid, 3, scale=100) * stats.poisson.pmf(520, grid + 200)
    assert r.mean() == pytest.approx(np.average(grid, weights=weights), abs=0.6)
    assert a.mean() == pytest.approx(
        np.average(520 * grid / (grid + 200), weights=weights), abs=0.4
    )


def test_a_plate_is_summed_out_whole_or_not_at_all():
    text = """
        p ~ dbeta(2, 2)  for (i in 1:2) { N[i] ~ dpois(500) }
        for (j in 1:3) { y[j] ~ dbin(p, N[site[j]]) }"""
    used = methods(sampler_for(text, {"site": [1, 1, 2], "y": [200, 210, 190]}))
    assert used == {"N": {"slice"}, "p": {"conjugate beta"}}


def test_the_deviance_pairs_up_with_summed_out_counts_that_were_monitored():
    text = "model { p ~ dbeta(2, 3)  N ~ dpois(9)  y ~ dbin(p, N) }"
    fit = bugs.sample(text, {"y": 4}, monitor=["p", "N"], seed=1)
    assert fit["deviance"] == pytest.approx(-2 * stats.binom.logpmf(4, fit["N"], fit["p"]))
    with pytest.raises(bugs.BugsError, match="would not pair up"):
        bugs.sample(text, {"y": 4}, monitor=["p"], seed=1)["deviance"]


def chain_of_thinnings(random):
    """A count, some latent thinnings of it, and one that is seen. Some cannot be summed."""
    first = random.choice(["dpois(6 * p)", "dnegbin(0.5, 2 + p)", "dbin(p / 30, 310)"])
    lines, last = ["p ~ dbeta(3, 2)", f"N ~ {first}" + random.choice(["", "", " T(1,)"])], "N"
    for name in "ST"[: random.integers(3)]:
        lines.append(f"{name} ~ dbin({random.choice(['p', '0.8', '1 - p / 3'])}, {last})")
        last = random.choice([name, name, f"{last} - {name}"])
    lines.append(f"y ~ dbin({random.choice(['p', '0.5'])}, {last} + {random.integers(2)})")
    return "\n".join(lines), {"y": random.integers(3)}


@pytest.mark.parametrize("seed", range(16))
def test_random_chains_of_thinnings(seed):
    assert "N" in assert_exact(*chain_of_thinnings(np.random.default_rng(seed)), draws=20_000)


@pytest.mark.parametrize("law", ["dpois(exp(a))", "dnegbin(2 / (2 + exp(a)), 2)"])
@pytest.mark.parametrize("seed", range(3))
def test_rounding_makes_no_mode_at_huge_rates(law, seed):
    text = f"""a ~ dnorm(0, 0.01)  b ~ dnorm(0, 1)
        for (i in 1:5) {{ N[i] ~ {law}  y[i] ~ dbin(ilogit(b), N[i]) }}"""
    sampler = sampler_for(text, {"y": [3, 5, 4, 6, 2]}, seed=seed, chains=4)
    assert draws_of(sampler, ["a"], 2000)["a"].mean(axis=1) == pytest.approx(2.2, abs=0.25)


def test_replicates_and_pointwise_terms_pair_up_with_monitored_counts():
    text = """model {
      rate ~ dgamma(4, 0.5)  p ~ dbeta(2, 2)
      for (i in 1:4) { N[i] ~ dpois(rate)  y[i] ~ dbin(p, N[i]) } }"""
    y = np.array([3, 0, 7, np.nan])
    fit = bugs.sample(text, {"y": y}, seed=1)
    expected = stats.binom.logpmf(y[:3], fit["N"][..., :3], fit["p"][..., None])
    assert fit.log_likelihood()["y"][..., :3] == pytest.approx(expected)
    assert (fit.replicates()["y"][..., :3] <= fit["N"][..., :3]).all()


def test_a_chance_from_a_hazard_mixes_as_it_nears_one():
    text = """b ~ dnorm(0, 1)  p ~ dbeta(2, 2)
        for (i in 1:4) { N[i] ~ dbin(1 - exp(-exp(b) * x[i]), 50)  y[i] ~ dbin(p, N[i]) }"""
    b = draws_of(sampler_for(text, {"x": [1, 2, 5, 10], "y": [10, 16, 23, 25]}), ["b"], 5000)["b"]
    assert np.corrcoef(b[0, 3:], b[0, :-3])[0, 1] < 0.3
