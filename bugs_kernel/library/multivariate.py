"""Distributions of vectors and matrices."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from bugs_kernel.algebra.primitives import (
    Random,
    absolute,
    check,
    equal,
    lgamma,
    log,
    log1p,
    log_add_exp,
    maximum,
    minimum,
    relative_weights,
    select,
    share,
    sqrt,
    total_of_weights,
)
from bugs_kernel.algebra.values import Like, Value, add, blend, concatenate, dot, stack, total
from bugs_kernel.library import constraints, matrices
from bugs_kernel.library.counts import constant_total
from bugs_kernel.library.domains import (
    COUNT,
    DEFINITE,
    INF,
    POSITIVE,
    PROBABILITIES,
    REAL,
    TOLERANCE,
    WEIGHTS,
)
from bugs_kernel.library.formulas import (
    HALF_LOG_2PI,
    LOG_2,
    LOG_PI,
    NEARLY_ONE,
    TINY,
    running_total,
    square,
    sums_after,
    unless_zero,
)
from bugs_kernel.library.matrices import diagonal, flattened, logdet
from bugs_kernel.library.positive import SAFE_SHAPE
from bugs_kernel.library.real_line import increasing, root_mean_square
from bugs_kernel.library.records import Condition, Distribution

MEAN = REAL.along("d")
PRINTED_SUM = 0.005  # Proportions in data and initial values are rounded for print.


def quadratic_form(r: Value, matrix: Value) -> Value:
    """r' M r as a sum of M[j, k] * (r[j] * r[k]), leaving out the entries that are always 0."""
    matrix = matrix.folded()
    j, k = np.nonzero((matrix.constants != 0.0).any(axis=0))
    return dot(matrix[:, j, k], r[:, np.maximum(j, k)] * r[:, np.minimum(j, k)])


def _normal(x: Value, mu: Value, precision: Value) -> Value:
    terms = logdet(precision), quadratic_form(x - mu, precision), x.shape[-1] * HALF_LOG_2PI
    return add(terms, (0.5, -0.5, -1.0))


def _deviation(random: Random, precision: Value) -> Value:
    z = random.normal(precision.shape[-1])
    return matrices.solve_lower(matrices.cholesky(precision), z, transposed=True)


def covariance_normal(r: Value, covariance: Value, tau: Like = 1.0) -> Value:
    """The log density at r of a normal with mean 0 and this covariance, divided by tau."""
    low, size = matrices.cholesky(covariance), r.shape[-1]
    z = matrices.matvec(matrices.inverse_lower(low), r)
    terms = log(tau), total(log(diagonal(low))), tau * total(square(z)), size * HALF_LOG_2PI
    return add(terms, (0.5 * size, -1.0, -0.5, -1.0))


def correlated(random: Random, covariance: Value) -> Value:
    return matrices.matvec(matrices.cholesky(covariance), random.normal(covariance.shape[-1]))


def _student(x: Value, mu: Value, precision: Value, k: Value) -> Value:
    size = x.shape[-1]
    half = 0.5 * (k + size)
    normaliser = lgamma(half) - lgamma(0.5 * k) - 0.5 * size * (log(k) + LOG_PI)
    distance = quadratic_form(x - mu, precision)
    return normaliser + 0.5 * logdet(precision) - half * log1p(distance / k)


def _wishart_base(x: Value, k: Value) -> Value:
    """The terms of a Wishart log density that are free of its scale matrix."""
    size = x.shape[-1]
    gammas = total(lgamma(0.5 * (k[:, None] - np.arange(size))))
    terms = (k - (size + 1.0)) * logdet(x), k, gammas, size * (size - 1) * LOG_PI
    return add(terms, (0.5, -0.5 * size * LOG_2, -1.0, -0.25))


def _wishart(x: Value, scale: Value, k: Value) -> Value:
    terms = _wishart_base(x, k), k * logdet(scale), dot(flattened(scale.folded()), flattened(x))
    return add(terms, (1.0, 0.5, -0.5))


def _bartlett(random: Random, k: Value, size: int) -> Value:
    """The Cholesky factor of a Wishart draw with the identity for its scale."""
    roots = sqrt(2.0 * random.gamma(0.5 * (k[:, None] - np.arange(size))))
    rows, columns, _ = matrices.triangle(size)
    places = np.where(rows == columns, rows, size + np.arange(len(rows)) - rows)
    entries = concatenate([roots, random.normal(len(rows) - size)]) if size > 1 else roots
    return matrices.lower_triangular(entries[:, places])


def _draw_wishart(random: Random, scale: Value, k: Value) -> Value:
    low, factor = matrices.cholesky(scale), _bartlett(random, k, scale.shape[-1])
    if scale.shape[-1] > matrices.SMALL:
        upper = matrices.transpose(matrices.inverse_lower(low))
        return matrices.gram(matrices.matmul(upper, factor))
    columns = matrices.solve_lower(low[:, None], matrices.transpose(factor), transposed=True)
    return matrices.gram(matrices.transpose(columns))


def _scaled_wishart(x: Value, s: Value, df: Value) -> Value:
    size = x.shape[-1]
    k = df + (size - 1.0)
    half = 0.5 * (k + 1.0)
    each = 0.5 * k * log(2.0 * df) + lgamma(half) - 0.5 * LOG_PI
    rates = total(log(df[:, None] * diagonal(x) + 1.0 / square(s)))
    return _wishart_base(x, k) + size * each - half * rates - total(log(s))


def _draw_scaled_wishart(random: Random, s: Value, df: Value) -> Value:
    size = s.shape[-1]
    roots = s * sqrt(2.0 * df[:, None] * random.gamma(np.full((1, size), 0.5)))
    return matrices.gram(_bartlett(random, df + (size - 1.0), size) / roots[:, :, None])


def _matrix_limits(first: Value, *others: Value) -> tuple[Like, Like]:
    return np.where(np.eye(first.shape[-1]), 0.0, -INF)[None], INF


def _is_definite(x: Value, *parameters: Value) -> Value:
    return Value(np.where(DEFINITE.holds(x.constants).all(axis=(1, 2)), 0.0, -INF))


def _dirichlet(x: Value, alpha: Value) -> Value:
    shapes = unless_zero(alpha)
    terms = dot(shapes - 1.0, log(x)), lgamma(total(alpha)), total(lgamma(shapes))
    return add(terms, (1.0, 1.0, -1.0))


def _draw_dirichlet(random: Random, alpha: Value) -> Value:
    if alpha.lower.min() >= SAFE_SHAPE:
        gammas = random.gamma(alpha)
        return minimum(gammas / total(gammas)[:, None], NEARLY_ONE)
    gammas = relative_weights(random.log_gamma(alpha))[0]
    x = maximum(minimum(gammas / total(gammas)[:, None], NEARLY_ONE), TINY)
    return blend(alpha.constants == 0.0, 0.0, x)


def _multinomial(x: Value, p: Value, n: Value, divisor: Value) -> Value:
    arrangements = lgamma(n + 1.0) - total(lgamma(x + 1.0))
    terms = dot(x.folded(), log(p)), n * log(divisor), arrangements, _sums_to(x, p, n)
    return add(terms, (1.0, -1.0, 1.0, 1.0))


def _sums_to(x: Value, weights: Value, n: Value) -> Value:
    return log(equal(total(x), n))


def _draw_multinomial(random: Random, p: Value, n: Value) -> Value:
    shares, counts = p / (p + sums_after(p)), []
    for j in range(p.shape[-1] - 1):
        counts.append(random.binomial(shares[:, j], n))
        n = n - counts[-1]
    return stack([*counts, n])


def _subset_weights(w: Value, k: Value) -> list[Value]:
    """For each j and m, the log of the sum over all m-subsets of w[j:] of their products."""
    size, logs = w.shape[-1], log(w)
    most = int(np.nan_to_num(np.clip(k.upper.max(), 0, size)))
    tables = [Value(np.tile(np.r_[0.0, np.full(most, -INF)], (w.shape[0], 1)))]
    for j in reversed(range(size)):
        later = tables[-1]
        grown = log_add_exp(later[:, 1:], later[:, :-1] + logs[:, j, None])
        tables.append(concatenate([later[:, :1], grown]))
    return tables[::-1]


def _subset(x: Value, w: Value, k: Value) -> Value:
    return total(x * log(w)) - select(k + 1.0, _subset_weights(w, k)[0]) + _sums_to(x, w, k)


def _draw_subset(random: Random, w: Value, k: Value) -> Value:
    chosen, logs = [], log(w)
    for j, later in enumerate(_subset_weights(w, k)[1:]):
        chance = share(logs[:, j] + select(k, later), select(k + 1.0, later))
        chosen.append(random.uniform() <= chance)
        k = k - chosen[-1]
    return stack(chosen)


def _random_walk(x: Value, tau: Value, times: Value) -> Value:
    steps = x.shape[-1] - 1
    return steps * (0.5 * log(tau) - HALF_LOG_2PI) - 0.5 * tau * total(square(x[:, 1:] - x[:, :-1]))


def _draw_random_walk(random: Random, tau: Value, times: Value) -> Value:
    path = running_total(random.normal(times.shape[-1])) / sqrt(tau)[:, None]
    return path - total(path)[:, None] / times.shape[-1]


DMULTI = Distribution(
    "dmulti",
    {"p": PROBABILITIES, "N": COUNT},
    "Multinomial: how many of N trials fall in each category. Mass N! prod(p^x / x!). "
    "Constant weights p are divided by their sum; others must sum to 1.",
    "WO",
    reading="bugs",
    axes="k",
    formula=lambda x, p, n: _multinomial(x, p, n, constant_total(p)),
    limits=lambda p, n: (0.0, n[:, None]),
    discrete=True,
    shape_of_value=Condition("its elements must sum to N", _sums_to),
    sample=_draw_multinomial,
    constraint=constraints.fixed_total(INF),
)

ENTRIES = [
    Distribution(
        "dmnorm",
        {"mu": MEAN, "T": DEFINITE},
        "Multivariate normal with mean mu and precision matrix T, the inverse of the covariance.",
        axes="d",
        formula=_normal,
        sample=lambda random, mu, precision: mu + _deviation(random, precision),
        centre=lambda mu, precision: (mu, diagonal(precision)),
    ),
    Distribution(
        "dmnorm.vcov",
        {"mu": MEAN, "S": DEFINITE},
        "Multivariate normal with mean mu and covariance matrix S.",
        "J",
        axes="d",
        formula=lambda x, mu, covariance: covariance_normal(x - mu, covariance),
        sample=lambda random, mu, covariance: mu + correlated(random, covariance),
        centre=lambda mu, covariance: (mu, 1.0 / diagonal(covariance)),
    ),
    Distribution(
        "dmt",
        {"mu": MEAN, "T": DEFINITE, "k": POSITIVE},
        "Multivariate t with location mu, inverse scale matrix T and k degrees of freedom. "
        "Density proportional to (1 + (x - mu)' T (x - mu) / k)^(-(k + d) / 2) in d dimensions.",
        axes="d",
        formula=_student,
        sample=lambda r, mu, t, k: mu + _deviation(r, t) / root_mean_square(r, k)[:, None],
        centre=lambda mu, precision, k: (mu, diagonal(precision)),
    ),
    Distribution(
        "dwish",
        {"R": DEFINITE, "k": POSITIVE},
        "Wishart with k degrees of freedom and mean k inverse(R): the usual prior for a precision "
        "matrix. Density proportional to det(x)^((k - d - 1) / 2) exp(-trace(R x) / 2).",
        axes="dd",
        formula=_wishart,
        limits=_matrix_limits,
        conditions=(
            Condition(
                "k must be greater than the number of rows of R minus 1",
                lambda scale, k: increasing(Value.of(scale.shape[-1] - 1.0), k),
            ),
        ),
        shape_of_value=Condition("it must be symmetric and positive definite", _is_definite),
        sample=_draw_wishart,
        constraint=constraints.POSITIVE_DEFINITE,
        typical=lambda scale, k: k[:, None, None] * matrices.inverse(scale),
    ),
    Distribution(
        "dscaled.wishart",
        {"s": POSITIVE.along("d"), "df": POSITIVE},
        "A prior for a precision matrix under which standard deviation j is half-t with scale "
        "s[j] and df degrees of freedom. With df = 2 each correlation is uniform.",
        "J",
        axes="dd",
        formula=_scaled_wishart,
        limits=_matrix_limits,
        shape_of_value=Condition("it must be symmetric and positive definite", _is_definite),
        sample=_draw_scaled_wishart,
        constraint=constraints.POSITIVE_DEFINITE,
        typical=lambda s, df: np.eye(s.shape[-1]) / square(s)[:, :, None],
    ),
    Distribution(
        "ddirch",
        {"alpha": replace(WEIGHTS, slack=0.0)},
        "Dirichlet: proportions that sum to 1, with mean alpha / sum(alpha). Density proportional "
        "to prod(x^(alpha - 1)). A constant alpha[j] of 0 holds x[j] at 0.",
        aliases=("ddirich",),
        axes="k",
        formula=_dirichlet,
        limits=lambda alpha: (0.0, np.where(alpha.constants == 0.0, 0.0, 1.0)),
        shape_of_value=Condition(
            "its elements must sum to 1", lambda x, a: check(absolute(total(x) - 1.0), PRINTED_SUM)
        ),
        sample=_draw_dirichlet,
        constraint=constraints.SIMPLEX,
        typical=lambda alpha: alpha / total(alpha)[:, None],
    ),
    DMULTI,
    replace(
        DMULTI,
        domains={"p": WEIGHTS, "N": COUNT},
        about="Multinomial: how many of N trials fall in each category, whose probabilities are "
        "p / sum(p).",
        engines="J",
        reading="jags",
        formula=lambda x, p, n: _multinomial(x, p, n, total_of_weights(p)),
    ),
    Distribution(
        "dsample",
        {"w": WEIGHTS, "k": COUNT},
        "A choice of k items, as a vector of 0s and 1s. Its probability is in proportion to the "
        "product of the chosen weights w.",
        "J",
        axes="k",
        formula=_subset,
        limits=(0.0, 1.0),
        discrete=True,
        conditions=(
            Condition("k must not exceed the length of w", lambda w, k: check(k, w.shape[-1])),
        ),
        shape_of_value=Condition("its elements must sum to k", _sums_to),
        sample=_draw_subset,
        constraint=constraints.fixed_total(1.0),
    ),
    Distribution(
        "drw1",
        {"tau": POSITIVE, "t": REAL.as_data("d")},
        "A random walk that sums to zero, with dnorm(0, tau) steps between the times t.",
        "J",
        axes="d",
        formula=_random_walk,
        conditions=(
            Condition(
                "t must rise in steps of 1",
                lambda tau, t: total(check(absolute(t[:, 1:] - t[:, :-1] - 1.0), TOLERANCE)),
            ),
        ),
        sample=_draw_random_walk,
        constraint=constraints.ZERO_SUM,
        centre=lambda tau, t: (
            Value(np.zeros((1, t.shape[-1] - 1))),
            tau[:, None] * np.ones(t.shape[-1] - 1),
        ),
    ),
]
