"""Maps from free coordinates onto simplexes, definite matrices and vectors with a fixed sum."""

from __future__ import annotations

import math

import numpy as np

from bugs_kernel.algebra.graph import Flags
from bugs_kernel.algebra.primitives import exp, ilogit, log, maximum, minimum, require, softplus
from bugs_kernel.algebra.values import Like, Value, blend, concatenate, dot, total
from bugs_kernel.library import matrices
from bugs_kernel.library.formulas import (
    HALF_LOG_2PI,
    LOG_2,
    logit,
    running_total,
    square,
    sums_after,
)
from bugs_kernel.library.records import Constraint


def _breaks(alpha: Value) -> tuple[Flags, Flags, Value]:
    """Which elements are not pinned at 0, which of those break the stick, and where is even."""
    active = alpha.constants != 0.0
    later = np.cumsum(active[:, ::-1], axis=1)[:, ::-1] - active
    return active, active & (later > 0), Value(np.log(np.maximum(later, 1.0))[:, :-1])


def _onto_simplex(u: Value, alpha: Value) -> tuple[Value, Like]:
    """Stick breaking, under which a Dirichlet's coordinates are independent."""
    active, breaks, shift = _breaks(alpha)
    used, z = breaks[:, :-1], u - shift
    log_rest = blend(used, -softplus(z), 0.0)
    none = np.zeros((log_rest.shape[0], 1))
    log_share = concatenate([blend(used, z + log_rest, 0.0), none])
    logs = log_share + concatenate([none, running_total(log_rest)])
    # A coordinate that a pinned element leaves idle is given a standard normal density.
    idle = 0.0 if used.all() else total(blend(used, 0.0, -0.5 * square(u) - HALF_LOG_2PI))
    return blend(active, exp(logs), 0.0), total(blend(active, logs, 0.0)) + idle


def _from_simplex(x: Value, alpha: Value) -> Value:
    _, breaks, shift = _breaks(alpha)
    return blend(breaks[:, :-1], log(x[:, :-1]) - log(sums_after(x)[:, :-1]) + shift, 0.0)


def _onto_unit(u: Value, *parameters: Value) -> tuple[Value, Like]:
    odds = u[:, 0]
    return ilogit(odds), odds - 2.0 * softplus(odds)


def _from_unit(p: Value, *parameters: Value) -> Value:
    """A proportion that was rounded to 0 or 1 is taken to lie just inside."""
    return maximum(minimum(logit(p), 37.0), -745.0)[:, None]


def _onto_definite(u: Value, *parameters: Value) -> tuple[Value, Like]:
    """x = L L', where row j of L is exp(u[j, j]) times (u[j, 1], ..., u[j, j - 1], 1)."""
    size = math.isqrt(2 * u.shape[-1])
    j, k, places = matrices.triangle(size)
    scales = u[:, places.diagonal()]
    low = matrices.lower_triangular(exp(scales)[:, j] * blend(j == k, 1.0, u))
    return matrices.gram(low), dot(Value.of(size + 1.0), scales) + size * LOG_2


def _from_definite(x: Value, *parameters: Value) -> Value:
    low, (j, k, _) = matrices.cholesky(x), matrices.triangle(x.shape[-1])
    scales = matrices.diagonal(low)[:, j]
    return blend(j == k, log(scales), matrices.packed(low) / scales)


def onto_zero_sum(u: Value) -> Value:
    """A Householder reflection: it keeps lengths, and costs one sum."""
    size, sums = u.shape[-1] + 1, total(u)[..., None]
    return concatenate([u - sums / (size + math.sqrt(size)), sums / -math.sqrt(size)])


def from_zero_sum(x: Value) -> Value:
    size = x.shape[-1]
    x = x - total(x)[..., None] / size
    return x[..., :-1] - x[..., -1:] / (math.sqrt(size) + 1.0)


def _likeliest_last(x: Value, weights: Value) -> Value:
    """x with two columns swapped. All moves go through the last count, which must not be rare."""
    size = x.shape[-1]
    likeliest = size - 1 - np.nan_to_num(weights.constants, nan=1 / size)[:, ::-1].argmax(axis=1)
    columns = np.where(np.arange(size) == likeliest[:, None], size - 1, np.arange(size))
    columns[:, -1] = likeliest
    return x.rearranged(lambda data: np.take_along_axis(data, columns, axis=1))


def fixed_total(most: float) -> Constraint:
    """Counts of at most `most` each, with these weights and this sum."""

    def constrain(u: Value, weights: Value, n: Value) -> tuple[Value, Like]:
        last = n - total(u)
        x = concatenate([u.broadcast_to((*last.shape, u.shape[-1])), last[:, None]])
        return _likeliest_last(x, weights), require(0.0, last) + require(last, most)

    def unconstrain(x: Value, weights: Value, n: Value) -> Value:
        return _likeliest_last(x, weights)[:, :-1]

    return Constraint(constrain, unconstrain, lambda weights, n: n)


SIMPLEX = Constraint(_onto_simplex, _from_simplex, lambda alpha: 1.0)
POSITIVE_DEFINITE = Constraint(_onto_definite, _from_definite)
ZERO_SUM = Constraint(lambda u, *p: (onto_zero_sum(u), 0.0), lambda x, *p: from_zero_sum(x))
LOG_ODDS = Constraint(_onto_unit, _from_unit)
