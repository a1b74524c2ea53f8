"""Distributions of a single count or category."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bugs_kernel.algebra.primitives import (
    Random,
    check,
    count_below,
    exp,
    lgamma,
    log,
    log1p,
    maximum,
    minimum,
    select,
    total_of_weights,
)
from bugs_kernel.algebra.values import Like, Value, add, blend, concatenate, total
from bugs_kernel.library import matrices, special
from bugs_kernel.library.compiled.tails import BINOMIAL, NEGATIVE_BINOMIAL, POISSON
from bugs_kernel.library.domains import (
    CHANCE,
    COUNT,
    INF,
    NONNEGATIVE,
    POSITION,
    POSITIVE,
    PROBABILITIES,
    PROBABILITY,
    REAL,
    TOLERANCE,
    WEIGHTS,
    Domain,
)
from bugs_kernel.library.formulas import (
    TINY,
    ceiling,
    log_beta,
    log_choose,
    logit,
    running_total,
    sums_after,
)
from bugs_kernel.library.positive import draw_beta
from bugs_kernel.library.records import Condition, Distribution
from bugs_kernel.library.special import LOGISTIC, NORMAL, count_quantile, log_beta_tail, through
from bugs_kernel.library.truncation import Tails, log_between

FROM_ZERO = 0.0, INF


def _same(x: Value, *parameters: Value) -> Value:
    return x


def _poisson(x: Value, mean: Value) -> Value:
    return add((x * log(mean), mean, lgamma(x + 1.0)), (1.0, -1.0, -1.0))


_POISSON_TAILS = Tails(
    lambda x, mean: special.log_gamma_tail(log(mean), x + 1.0, 1.0),
    lambda x, mean: special.log_gamma_tail(log(mean), x + 1.0, 0.0),
    lambda below, above, mean: count_quantile(below, above, POISSON, log(mean), 0.0),
)


def _negative_binomial(x: Value, p: Value, r: Value) -> Value:
    size = r + TINY if (r.lower <= 0.0).any() else r  # At r = 0 all the mass is at 0.
    terms = r * log(p), x * log(1.0 - p), lgamma(x + size), lgamma(size), lgamma(x + 1.0)
    return add(terms, (1.0, 1.0, 1.0, -1.0, -1.0))


def _geometric(name: str, first: float, about: str) -> Distribution:
    return Distribution(
        name,
        {"p": CHANCE},
        about,
        "O",
        formula=lambda x, p: log(p) + (x - first) * log(1.0 - p),
        limits=(first, INF),
        discrete=True,
        tails=through(
            special.HAZARD,
            lambda x, p: (first - 1.0 - x) * log1p(-p),
            lambda h, p: maximum(ceiling(-h / log1p(-p)), 1.0) + (first - 1.0),
        ),
    )


def constant_total(weights: Value) -> Value:
    """What BUGS weights are divided by: their sum if it is constant, and else 1."""
    sums = total(weights)
    return blend(sums.fixed, sums, 1.0).folded()


def _category(below: Value, above: Value, p: Value) -> Value:
    odds = log(running_total(p)) - log(sums_after(p))
    return 1.0 + total(odds[:, :-1] < (below - above)[:, None])


_CATEGORY_TAILS = Tails(
    lambda x, p: log(select(x, running_total(p))) - log(total(p)),
    lambda x, p: log(select(x, sums_after(p))) - log(total(p)),
    _category,
)


def _category_between(random: Random, low: Value, high: Value, p: Value) -> Value:
    position = np.arange(1.0, p.shape[-1] + 1)
    return random.categorical(p * ((low[:, None] <= position) * (high[:, None] >= position)))


def _hypergeometric(x: Value, n1: Value, n2: Value, m: Value, psi: Value) -> Value:
    weight = log_choose(n1, x) + log_choose(n2, m - x) + x * log(psi)
    return weight - special.hypergeometric_sum(*_table_limits(n1, n2, m, psi), n1, n2, m, psi)


def _table_limits(n1: Value, n2: Value, m: Value, psi: Value) -> tuple[Value, Value]:
    return maximum(m - n2, 0.0), minimum(n1, m)


def _table_mass(first: Like, last: Like, *p: Value) -> Value:
    low, high = _table_limits(*p)
    part = special.hypergeometric_sum(maximum(first, low), minimum(last, high), *p)
    return part - special.hypergeometric_sum(low, high, *p)


def _table(margins: Callable[..., tuple[Value, ...]], names: str, about: str) -> Distribution:
    """`margins` turns one dialect's parameters into (n1, n2, m1, psi)."""
    return Distribution(
        "dhyper",
        {**dict.fromkeys(names.split(), COUNT), "psi": POSITIVE},
        about,
        formula=lambda x, *p: _hypergeometric(x, *margins(*p)),
        limits=lambda *p: _table_limits(*margins(*p)),
        discrete=True,
        conditions=(
            Condition(
                "neither margin may exceed the total",
                lambda *p: check(*_table_limits(*margins(*p))) + check(0.0, margins(*p)[1]),
            ),
        ),
        tails=Tails(
            lambda x, *p: _table_mass(0.0, x, *margins(*p)),
            lambda x, *p: _table_mass(x + 1.0, INF, *margins(*p)),
        ),
    )


def _ordered(name: str, law: Tails, cdf: str) -> Distribution:
    def edge(x: Value, mu: Value, cuts: Value) -> Value:
        end = np.full((cuts.shape[0], 1), INF)
        return select(x + 1.0, concatenate([-end, cuts, end])) - mu

    def formula(x: Value, mu: Value, cuts: Value) -> Value:
        start, end = edge(x - 1.0, mu, cuts), edge(x, mu, cuts)
        return log_between((law.below(start), law.above(start)), (law.below(end), law.above(end)))

    return Distribution(
        name,
        {"mu": REAL, "c": REAL.along("k")},
        f"Ordered categories from 1, one more than there are cut points c: "
        f"P(X <= x) = {cdf}(c[x] - mu).",
        "J",
        formula=formula,
        limits=lambda mu, cuts: (1.0, cuts.shape[-1] + 1.0),
        discrete=True,
        conditions=(
            Condition("c must be ascending", lambda mu, c: total(check(c[:, :-1], c[:, 1:]))),
        ),
        tails=through(law, edge, lambda z, mu, cuts: 1.0 + count_below(z + mu, cuts)),
    )


def _transitions(start: Value, time: Value, rates: Value) -> Value:
    chances = matrices.exponential(time[:, None, None] * rates)
    return maximum(select(start[:, None], matrices.transpose(chances)), 0.0)


def _is_generator(rates: Value) -> Value:
    moves = rates[:, ~np.eye(rates.shape[-1], dtype=bool)]
    slack = TOLERANCE * total(moves)[:, None]
    return total(check(0.0, moves)) + total(
        check(-slack, total(rates)) + check(total(rates), slack)
    )


DCAT = Distribution(
    "dcat",
    {"p": PROBABILITIES},
    "A category from 1, with P(X = x) = p[x]. Constant weights are divided by their sum; "
    "others must sum to 1.",
    "WO",
    reading="bugs",
    formula=lambda x, p: log(select(x, p)) - log(constant_total(p)),
    limits=lambda p: (1.0, p.shape[-1]),
    discrete=True,
    tails=_CATEGORY_TAILS,
    sample=lambda random, p: random.categorical(p),
    sample_between=_category_between,
)

ENTRIES = [
    Distribution(
        "dbern",
        {"p": PROBABILITY},
        "Bernoulli: 1 with probability p, else 0.",
        formula=lambda x, p: x * log(p) + (1.0 - x) * log(1.0 - p),
        limits=(0.0, 1.0),
        discrete=True,
        tails=Tails(
            lambda x, p: (1.0 - x) * log(1.0 - p),
            lambda x, p: log(p) + log(1.0 - x),
            lambda below, above, p: above < log(p),
        ),
        sample=lambda random, p: random.uniform() <= p,
    ),
    Distribution(
        "dbin",
        {"p": PROBABILITY, "n": NONNEGATIVE},
        "Binomial: the successes in n trials, each with probability p. Note that p comes first. "
        "Mass C(n, x) p^x (1 - p)^(n - x).",
        aliases=("dbinom",),
        formula=lambda x, p, n: add((x * log(p), (n - x) * log(1.0 - p), log_choose(n, x))),
        limits=lambda p, n: (0.0, n),
        discrete=True,
        fractional=True,
        tails=Tails(
            lambda x, p, n: log_beta_tail(-logit(p), n - x, x + 1.0),
            lambda x, p, n: log_beta_tail(logit(p), x + 1.0, n - x),
            lambda below, above, p, n: count_quantile(below, above, BINOMIAL, logit(p), n),
        ),
        sample=lambda random, p, n: random.binomial(p, n),
    ),
    Distribution(
        "dpois",
        {"lambda": NONNEGATIVE},
        "Poisson with mean lambda. Mass exp(-lambda) lambda^x / x!.",
        formula=_poisson,
        limits=FROM_ZERO,
        discrete=True,
        fractional=True,
        tails=_POISSON_TAILS,
        sample=lambda random, mean: random.poisson(mean),
    ),
    DCAT,
    replace(
        DCAT,
        domains={"p": WEIGHTS},
        about="A category from 1, with P(X = x) = p[x] / sum(p).",
        engines="J",
        reading="jags",
        formula=lambda x, p: log(select(x, p)) - log(total_of_weights(p)),
    ),
    Distribution(
        "dnegbin",
        {"p": CHANCE, "r": NONNEGATIVE},
        "Negative binomial: the failures before success number r; mean r (1 - p) / p. "
        "Mass Gamma(x + r) / (Gamma(r) x!) p^r (1 - p)^x.",
        aliases=("dnbinom",),
        formula=_negative_binomial,
        limits=FROM_ZERO,
        discrete=True,
        tails=Tails(
            lambda x, p, r: log_beta_tail(logit(p), r, x + 1.0),
            lambda x, p, r: log_beta_tail(-logit(p), x + 1.0, r),
            lambda below, above, p, r: count_quantile(below, above, NEGATIVE_BINOMIAL, logit(p), r),
        ),
        sample=lambda random, p, r: random.poisson(random.gamma(r) * exp(-logit(p))),
    ),
    _geometric("dgeom", 1.0, "Geometric from 1: the trials up to and with the first success."),
    _geometric("dgeom0", 0.0, "Geometric from 0: the failures before the first success."),
    replace(
        _table(
            lambda n, m, size, psi: (n, size - n, m, psi),
            "n m N",
            "Noncentral hypergeometric: margins n and m, total N and odds ratio psi. "
            "Mass proportional to C(n, x) C(N - n, m - x) psi^x.",
        ),
        engines="O",
        reading="bugs",
    ),
    replace(
        _table(
            lambda *p: p,
            "n1 n2 m1",
            "Noncentral hypergeometric: groups of n1 and n2, m1 drawn, and odds ratio psi. "
            "Mass proportional to C(n1, x) C(n2, m1 - x) psi^x.",
        ),
        engines="J",
        reading="jags",
    ),
    Distribution(
        "dbetabin",
        {"a": POSITIVE, "b": POSITIVE, "n": COUNT},
        "Beta-binomial: dbin(p, n) mixed over p ~ dbeta(a, b).",
        "J",
        formula=lambda x, a, b, n: log_choose(n, x) + log_beta(x + a, n - x + b) - log_beta(a, b),
        limits=lambda a, b, n: (0.0, n),
        discrete=True,
        tails=Tails(
            special.beta_binomial_tail,
            lambda x, a, b, n: special.beta_binomial_tail(n - x - 1.0, b, a, n),
        ),
        sample=lambda random, a, b, n: random.binomial(draw_beta(random, a, b), n),
    ),
    _ordered("dordered.logit", LOGISTIC, "ilogit"),
    _ordered("dordered.probit", NORMAL, "phi"),
    Distribution(
        "dmstate",
        {"from": POSITION, "t": NONNEGATIVE, "Q": Domain(axes="kk")},
        "The state of a Markov process with transition intensities Q, a time t after it was in "
        "state `from`. Mass mexp(t Q)[from, x].",
        "J",
        formula=lambda x, *p: log(select(x, _transitions(*p))),
        limits=lambda start, time, rates: (1.0, rates.shape[-1]),
        discrete=True,
        conditions=(
            Condition("from must be one of the states", lambda a, t, q: check(a, q.shape[-1])),
            Condition(
                "each row of Q must sum to 0, and be negative only on the diagonal",
                lambda start, time, rates: _is_generator(rates),
            ),
        ),
        tails=through(_CATEGORY_TAILS, _same, _same, lambda *p: (_transitions(*p),)),
        sample=lambda random, *p: random.categorical(_transitions(*p)),
    ),
    Distribution(
        "dpois.conv",
        {"mu": NONNEGATIVE.along("k")},
        "Poisson with mean sum(mu), as in Poisson-gamma moving average models.",
        "WO",
        formula=lambda x, mu: _poisson(x, total(mu)),
        limits=FROM_ZERO,
        discrete=True,
        tails=through(_POISSON_TAILS, _same, _same, lambda mu: (total(mu),)),
        sample=lambda random, mu: random.poisson(total(mu)),
    ),
]
