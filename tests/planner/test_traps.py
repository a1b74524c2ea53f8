"""Models on which a tempting shortcut gives a wrong posterior, against their exact posteriors."""

import numpy as np
import pytest
from posterior_checks import NA, RIVALS, assert_exact, draws_of, methods, sampler_for
from scipy import stats

import bugs_kernel as bugs
from bugs_kernel.planner import tuning

W, UNIT = [0.2, 0.3, 0.5], [[1, 0], [0, 1]]


def case(name, lines, uses, updates=None, **data):
    """`uses` has the update that some of the variables must get."""
    return pytest.param(lines.replace("; ", "\n"), data, uses, updates, id=name)


CONJUGACY = [
    case("truncated normal child", "m ~ dnorm(0, 1); y ~ dnorm(m, 1) T(0,)", {"m": "slice"}, y=0.3),
    case("truncated count", "r ~ dgamma(2, 1); y ~ dpois(r) T(1,)", {"r": "slice"}, y=1),
    case("truncated binomial", "p ~ dunif(0, 1); y ~ dbin(p, 5) T(1,)", {"p": "slice"}, y=2),
    case("censored child", "r ~ dgamma(2, 1); t ~ dexp(r) C(, 1)", {"r": "slice", "t": "forward"}),
    case("two arguments", "t ~ dgamma(2, 1); y ~ dnorm(t, t)", {"t": "slice"}, y=2.5),
    case("mean and precision", "m ~ dnorm(0, 1); y ~ dnorm(m, exp(m))", {"m": "slice"}, y=1.5),
    case("bounded normal prior", "m ~ dnorm(0, 1) T(0.5,); y ~ dnorm(m, 1)", {}, y=-1),
    case("bounded gamma prior", "r ~ dgamma(2, 1) T(, 1); y ~ dpois(r)", {}, y=4),
    case("bounded beta prior", "p ~ dunif(0.4, 1); y ~ dbin(p, 9)", {}, y=1),
    case("gamma as a chance", "p ~ dgamma(2, 2); y ~ dbin(p, 3)", {"p": "slice"}, y=3),
    case(
        "beta effects with shapes of their own",
        "s ~ dgamma(4, 1); for (i in 1:3) { p[i] ~ dbeta(s * w[i], s * (1 - w[i])) }; "
        "for (i in 1:3) { y[i] ~ dbin(p[i], 4) }",
        {"p": "NUTS"},
        w=W,
        y=[0, 2, 3],
    ),
    case(
        "product of coefficients",
        "a ~ dnorm(1, 1); for (i in 1:2) { b[i] ~ dnorm(0, 1) }; "
        "for (i in 1:2) { y[i] ~ dnorm(a * b[i], 1) }",
        {"a": "conjugate normal", "b": "conjugate normal"},
        y=[2, -1],
    ),
    case(
        "product within a plate",
        "for (i in 1:2) { r[i] ~ dgamma(2, 1) }; y ~ dpois(r[1] * r[2])",
        {"r": "NUTS"},
        y=5,
    ),
    case(
        "structural zero of a Dirichlet",
        "p[1:3] ~ ddirch(a[]); y[1:3] ~ dmulti(p[], 4)",
        {"p": "conjugate Dirichlet"},
        a=[1, 0, 2],
        y=[3, 0, 1],
    ),
    case(
        "one share of a Dirichlet",
        "p[1:3] ~ ddirch(a[]); y ~ dbin(p[1], 6)",
        {"p": "NUTS"},
        a=[1, 1, 2],
        y=2,
    ),
    case(
        "Wishart entry as a mean",
        "O[1:2,1:2] ~ dwish(R[,], 3); y ~ dnorm(O[1,2], 1)",
        {"O": "NUTS"},
        R=UNIT,
        y=1,
    ),
    case(
        "Wishart above a Wishart",
        "S[1:2,1:2] ~ dwish(R[,], 4); O[1:2,1:2] ~ dwish(S[,], 3); y[1:2] ~ dmnorm(m[], O[,])",
        {"S": "conjugate Wishart", "O": "conjugate Wishart", "y": "conjugate normal"},
        R=[[3, 0.3], [0.3, 3]],
        m=[0, 0],
        y=[NA, 1.5],
    ),
]
LIMITS = [
    case(
        "parent sets a child's support",
        "m ~ dnorm(0, 1); b ~ dlnorm(m, 1); for (i in 1:2) { y[i] ~ dunif(0, b) }",
        {"b": "slice"},
        y=[0.4, 1.3],
    ),
    case(
        "latent node between moving limits",
        "a ~ dnorm(0, 1); b ~ dgamma(2, 1); x ~ dnorm(0, 1) T(a, a + b); y ~ dnorm(x, 2)",
        {"a": "NUTS", "x": "NUTS"},
        y=1.5,
    ),
    case("limit at infinity", "e ~ dunif(-0.4, 0.4); x ~ dgpar(0, 1, e); y ~ dnorm(x, 1)", {}, y=2),
    case("either limit", "e ~ dunif(-0.4, 0.4); x ~ dgev(0, 1, e); y ~ dnorm(x, 1)", {}, y=2),
    case(
        "each bounds the other",
        "a ~ dnorm(0, 1); b ~ dnorm(0, 1); o ~ dinterval(a, b); q ~ dinterval(b, a - 1)",
        {},
        o=1,
        q=1,
    ),
]
STATES = [
    case(
        "summed-out limit of a held count",
        "K ~ dcat(w[]); N ~ dbin(0.6, K); x ~ dnorm(N, 1); y ~ dnorm(x, 1)",
        {"K": "summed out", "N": "enumeration"},
        w=W,
        y=2.5,
    ),
    case(
        "summed-out limit far from its count",
        "k ~ dcat(w[]); N ~ dbin(0.5, 200 * k); y ~ dnorm(N, 0.001); spare ~ dunif(0, 1)",
        {"k": "summed out"},
        w=W,
        y=160,
    ),
    case(
        "summed-out node read by a prediction",
        "m ~ dnorm(0, 1); z ~ dbern(0.4); y ~ dnorm(m + 2 * z, 2); new ~ dnorm(m + 2 * z, 9)",
        {"z": "summed out", "new": "forward"},
        y=1.5,
    ),
    case(
        "summed out under censoring",
        "z ~ dbern(0.4); m ~ dnorm(0, 1); t ~ dexp(exp(m + z)) C(1,); y ~ dexp(exp(m + z))",
        {"z": "summed out", "t": "forward"},
        y=0.3,
    ),
    case(
        "equal observations",
        "z ~ dbern(0.3); for (i in 1:4) { y[i] ~ dbern(0.2 + 0.5 * z) }",
        {"z": "summed out"},
        y=[1, 1, 1, 0],
    ),
    case("census", "N ~ dpois(20); y ~ dbin(1, N)", {"N": "summed out"}, y=37),
    case("held census", "N ~ dpois(20); y ~ dbin(1, N)", {"N": "slice"}, {"N": "gibbs"}, y=37),
    case(
        "detection that may be certain",
        "N ~ dpois(5); z ~ dbern(0.5); y ~ dbin(p[z + 1], N)",
        {"N": "slice", "z": "enumeration"},
        {"z": "gibbs"},
        p=[0.4, 1],
        y=3,
    ),
    case(
        "latent counts with an empty last category",
        "x[1:4] ~ dmulti(p[], 60); y ~ dnorm(x[1], 0.1)",
        {"x": "enumeration"},
        p=[0.3, 0.4, 0.3, 0],
        y=14,
    ),
    case(
        "few latent counts",
        "x[1:3] ~ dmulti(w[], 6); y ~ dnorm(x[1], 1)",
        {"x": "summed out"},
        w=W,
        y=4,
    ),
]
SHAPES = [
    case(
        f"huge shape of {law.split('(')[0]}",
        f"s ~ dnorm(1, 0.2); r <- exp(s); for (i in 1:5) {{ y[i] ~ {law} }}",
        {"s": "slice"},
        y=y,
    )
    for law, y in [
        ("dnegbin(r / (r + 3), r)", [0, 2, 7, 3, 1]),
        ("dt(0, 1, r)", [0.3, -2.5, 1, 0.1, 4]),
        ("dgamma(r, r)", [1, 1, 1.5, 0.8, 1.1]),
    ]
]
DOSES = [
    case(
        f"zero dose in {chance}",
        f"a ~ dnorm(0, 1); b ~ dgamma(2, 2); for (i in 1:3) {{ y[i] ~ dbin({chance}, 5) }}",
        {"a": "NUTS", "b": "NUTS"},
        x=[0, 1, 2],
        y=y,
    )
    for chance, y in [
        ("ilogit(a + b * log(x[i]))", [0, 2, 4]),
        ("ilogit(a - b * log(x[i]))", [5, 2, 1]),
        ("0.1 + 0.8 / (1 + exp(a - b * log(x[i])))", [1, 2, 4]),
        ("phi(a + b * log(x[i]))", [0, 2, 4]),
        ("1 - exp(-exp(a) * pow(x[i], b))", [0, 2, 4]),
    ]
]
REWRITES = [
    case(
        "zero-inflated negative binomial",
        "a ~ dnorm(0, 1); r ~ dgamma(2, 1); for (i in 1:3) { z[i] ~ dbern(0.5) }; "
        "for (i in 1:3) { y[i] ~ dnegbin(r / (r + z[i] * exp(a)), r) }; "
        "new ~ dnegbin(r / (r + z[1] * exp(a)), r)",
        {"z": "summed out", "r": "NUTS"},
        y=[0, 0, 4],
    ),
    case(
        "ratio that is exactly one",
        "a ~ dgamma(2, 1); b ~ dgamma(2, 1); "
        "for (i in 1:2) { y[i] ~ dnegbin(a / (a + b * x[i]), a) }",
        {"a": "NUTS"},
        x=[0, 1],
        y=[0, 1],
    ),
    case(
        "logit of a certainty",
        "z ~ dcat(w[]); a ~ dnorm(0, 1); y ~ dbin(ilogit(logit(q[z]) + a), 3)",
        {"z": "summed out"},
        w=W,
        q=[0, 0.5, 1],
        y=3,
    ),
    case(
        "tie with an unknown cut point",
        "k ~ dbin(0.5, 4); j ~ dbin(0.5, 4); o ~ dinterval(k / 2, j / 2)",
        {},
        o=1,
    ),
    case(
        "log of a ratio of negative numbers",
        "a ~ dunif(-2, -0.1); b ~ dunif(-2, -0.1); y ~ dgamma(2, a / b); v ~ dpois(-a)",
        {"a": "NUTS"},
        y=2,
        v=1,
    ),
    case(
        "parameter out of range", "a ~ dnorm(1, 1); y ~ dnorm(0, a); v ~ dbin(a, 3)", {}, y=1, v=3
    ),
    case(
        "zero rate", "z ~ dbern(0.5); N ~ dpois(3 * z); y ~ dbin(0.3, N)", {}, {"*": "slice"}, y=0
    ),
    case(
        "rate that underflows",
        "t ~ dgamma(0.02, 0.02); m ~ dnorm(0, 1); y ~ dpois(t * exp(m)); v ~ dnorm(m, 1)",
        {"t": "NUTS"},
        y=0,
        v=1,
    ),
    case("ignored limit on a zero", "a ~ dnorm(0, 1); y ~ dpois(exp(a) - 0.001) C(, 4)", {}, y=0),
]


@pytest.mark.parametrize(
    ("text", "data", "uses", "updates"), CONJUGACY + LIMITS + STATES + SHAPES + DOSES + REWRITES
)
def test_the_posterior_is_exact(text, data, uses, updates):
    used = assert_exact(text, data, updates)
    # These are not the planner's choice: burn-in adds them beside that, by the luck of a seed.
    planned = {name: used[name] - {"interweaving", *RIVALS} for name in uses}
    assert planned == {name: {uses[name]} for name in uses}


def drawn(text, data, labels, draws=10_000):
    found = draws_of(sampler_for(text, data), labels, draws)
    return [found[label] for label in labels]


def test_mutual_parents_in_one_plate_are_not_drawn_at_once():
    first, second = drawn(
        "for (i in 1:2) { x[i] ~ dgamma(2, 0.2 + x[3 - i]) }", {}, ["x[1]", "x[2]"]
    )
    x = np.geomspace(1e-4, 200, 1500)
    joint = np.outer(x**2, x**2) * np.exp(-0.2 * (x[:, None] + x) - np.outer(x, x))
    expected = (joint * np.outer(x, x)).sum() / joint.sum()
    assert (first * second).mean() == pytest.approx(expected, rel=0.03)


def test_a_node_follows_a_limit_that_learns_nothing_from_it():
    text = "a ~ dnorm(0, 1) x ~ dnorm(0, 1) I(a,) y ~ dnorm(x, 1)"
    limit, x = drawn(text, {"y": 0}, ["a", "x"])
    grid, sd = stats.norm.ppf((np.arange(2000) + 0.5) / 2000), 0.5**0.5
    assert (x > limit).all()
    assert (limit.mean(), limit.std()) == pytest.approx((0, 1), abs=0.04)
    assert x.mean() == pytest.approx(
        stats.truncnorm.mean(grid / sd, np.inf, 0, sd).mean(), abs=0.03
    )


def test_a_draw_below_a_cut_goes_with_the_draw_above_it():
    text = "a ~ dnorm(0, 1) v ~ dnorm(a, 1) b ~ dnorm(0, 1) y ~ dnorm(b + cut(a), 4)"
    a, b = drawn(text, {"v": 1, "y": 3}, ["a", "b"])
    assert (a.mean(), b.mean()) == pytest.approx((0.5, 2.0), abs=0.04)
    assert np.cov(a.ravel(), b.ravel()).ravel() == pytest.approx([0.5, -0.4, -0.4, 0.52], abs=0.04)


@pytest.mark.parametrize("method", ["slice", "nuts"])
def test_an_update_below_a_cut_keeps_up_with_the_node_above(method):
    text = "model { a ~ dnorm(0, 1)  b ~ dnorm(0, 1.0E-4)  y ~ dnorm(b + cut(a), 100) }"
    fit = bugs.sample(text, {"y": 0}, seed=1, updates={"b": method})
    assert fit["b"].std() == pytest.approx(np.sqrt(1.01), abs=0.03)
    assert (fit["a"] + fit["b"]).std() == pytest.approx(0.1, abs=0.02)


def test_a_tiny_beta_shape_is_not_biased_by_proportions_that_round_to_one():
    text = """model {
      for (i in 1:6) { p[i] ~ dbeta(1, b)  y[i] ~ dbin(p[i], 10) }
      b ~ dgamma(0.5, 1)
    }"""
    logs = np.linspace(-40, 4, 5000)
    grid = np.exp(logs)
    weights = np.exp(0.5 * logs - grid + 6 * stats.betabinom.logpmf(10, 10, 1, grid))
    fit = bugs.sample(text, {"y": [10] * 6}, seed=1, draws=50_000)
    assert np.log(fit["b"]).mean() == pytest.approx(np.average(logs, weights=weights), abs=0.12)
    assert {choice.method for choice in fit.sampler.choices} == {
        "conjugate beta",
        "conjugate gamma",
    }


def test_counts_that_fix_one_another_do_not_pass_for_constants():
    text = "model { n ~ dpois(500)  x ~ dbin(1, n)  y ~ dnorm(x + n / 100, 0.001) }"
    with pytest.warns(bugs.BugsWarning, match="n, x never moved"):
        bugs.sample(text, {"y": 520}, {"n": 500, "x": 500}, seed=1)


def test_effects_sum_to_zero_in_the_model_and_not_by_recentring():
    """With a proper prior on the intercept, recentring each draw would give other means."""
    text = """
        b[1:3] ~ car.normal(adj[], weights[], num[], 2)  a ~ dnorm(0, 4)
        for (i in 1:3) { y[i] ~ dnorm(a + b[i], t[i]) }"""
    y, t = np.array([3.0, 1, 2.5]), np.array([5.0, 1, 0.5])
    data = {"adj": [2, 1, 3, 2], "weights": [1] * 4, "num": [1, 2, 1], "y": y, "t": t}
    basis = np.array([[1.0, 0], [0, 1], [-1, -1]])
    steps, design = np.diff(basis, axis=0), np.column_stack([basis, np.ones(3)])
    precision = design.T @ (t[:, None] * design) + np.diag([0, 0, 4.0])
    precision[:2, :2] += 2 * steps.T @ steps
    b1, b2, b3, a = drawn(text, data, ["b[1]", "b[2]", "b[3]", "a"])
    assert np.abs(b1 + b2 + b3).max() < 1e-12
    expected = np.linalg.solve(precision, design.T @ (t * y))
    assert [b1.mean(), b2.mean(), a.mean()] == pytest.approx(expected, abs=0.015)


def test_data_far_from_zero_keep_their_spread():
    """Sums of squares about zero would lose every digit of it."""
    y = 1e8 + 0.01 * np.random.default_rng(0).normal(size=40)
    text = "m ~ dflat() tau ~ dgamma(1, 1.0E-6) for (i in 1:40) { y[i] ~ dnorm(m, tau) }"
    sampler = sampler_for(text, {"y": y})
    m, tau = map(draws_of(sampler, ["m", "tau"], 10_000).get, ["m", "tau"])
    assert methods(sampler) == {"m": {"conjugate normal"}, "tau": {"conjugate gamma"}}
    shape, rate = 1 + 39 / 2, 1e-6 + 20 * y.var()
    assert tau.mean() == pytest.approx(shape / rate, rel=0.01)
    assert m.std() == pytest.approx((rate / (shape - 1) / 40) ** 0.5, rel=0.03)


@pytest.mark.parametrize("seed", range(4))
def test_rounding_makes_no_mode_where_many_effects_lose_their_spread(seed):
    model = """model {
      for (i in 1:300) { b[i] ~ dnorm(mu, pow(sigma, -2))  y[i] ~ dbin(ilogit(b[i]), 5) }
      mu ~ dnorm(0, 1)  sigma ~ dunif(0, 3)
    }"""
    y = np.random.default_rng(0).binomial(5, 0.3, 300)
    fit = bugs.sample(model, {"y": y}, monitor=["sigma"], burnin=300, draws=500, seed=seed)
    assert (np.median(fit["sigma"], axis=1) > 0.01).all()


def test_switches_that_share_every_row_and_wide_counts_are_updated_singly():
    text = """
        for (i in 1:30) { y[i] ~ dbern(ilogit(inprod(x[i,], g[]))) }
        for (j in 1:5) { g[j] ~ dbern(0.5) }
        n ~ dbin(0.5, 500)  k ~ dpois(n / 2)"""
    data = {"x": np.random.default_rng(1).normal(size=(30, 5)), "y": [0, 1] * 15, "k": 120}
    found = methods(sampler_for(text, data))
    assert (found["g"], found["n"]) == ({"enumeration"}, {"slice"})


@pytest.mark.parametrize("tolerance", [tuning.TOLERANCE, 0.1])
@pytest.mark.parametrize("widest_timed", [0.0, np.inf], ids=["NUTS", "timed paths"])
def test_steps_that_are_cut_finer_keep_the_posterior(tolerance, widest_timed, monkeypatch):
    """A funnel that lies in the likelihood, where no standardising reaches it."""
    monkeypatch.setattr(tuning, "TOLERANCE", tolerance)
    monkeypatch.setattr(tuning, "WIDEST_TIMED", widest_timed)
    text = "x ~ dt(0, 1, 30)  v ~ dnorm(0, 0.25)  y ~ dnorm(x, exp(2 * v))"
    sampler = sampler_for(text, {"y": 0}, {"*": "nuts"})
    v = draws_of(sampler, ["v"], 100_000)["v"]
    grid, noise = np.linspace(-10, 10, 2001), stats.norm.ppf((np.arange(4000) + 0.5) / 4000)
    likelihood = np.where(
        grid > 0,
        stats.t.pdf(noise[:, None] * np.exp(-grid), 30).mean(axis=0),
        stats.norm.pdf(stats.t.ppf(stats.norm.cdf(noise), 30)[:, None], 0, np.exp(-grid)).mean(0),
    )
    weights = np.cumsum(likelihood * stats.norm.pdf(grid, 0, 2))
    shares = np.array([0.05, 0.5, 0.9, 0.97])
    points = np.interp(shares, weights / weights[-1], grid + 0.005)
    assert methods(sampler) == {"x": {"NUTS"}, "v": {"NUTS"}}
    assert (v.reshape(-1, 1) < points).mean(axis=0) == pytest.approx(shares, abs=0.012)


def test_a_posterior_against_a_wall_mixes_and_does_not_diverge():
    x = np.linspace(0, 1, 40)
    y = np.random.default_rng(1).binomial(10, 0.2 * x**2)
    text = "model { for (i in 1:40) { y[i] ~ dbin(a + b * x[i], 10) } a ~ dflat()  b ~ dflat() }"
    fit = bugs.sample(text, {"x": x, "y": y}, seed=1)
    a, b = np.arange(0.5, 1000) * 1e-4, np.linspace(0, 0.4, 100)
    weights = np.exp(stats.binom.logpmf(y, 10, a[:, None, None] + b[:, None] * x).sum(axis=2))
    assert fit["a"].mean() == pytest.approx(np.average(a, weights=weights.sum(axis=1)), rel=0.04)
    assert fit.draws.divergences == 0 and fit.summary().ess_bulk.min() > 3000
