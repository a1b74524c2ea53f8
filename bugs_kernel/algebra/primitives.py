"""The functions that expressions are made of, each with its range and its derivative."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bugs_kernel.algebra.graph import TRAITS, Graph
from bugs_kernel.algebra.store import ARRAY, INCREASING, JUMPS, LUMPY, RANDOM, WHOLE
from bugs_kernel.algebra.values import Like, Value, apply, blend, concatenate, graph_of, rows, total
from bugs_kernel.engine import loops, ops
from bugs_kernel.engine.compiler import ADDRESSES, OPS
from bugs_kernel.engine.direct import run_program
from bugs_kernel.engine.machine import END, HEADER

Partials = Callable[..., Sequence[Like | None]]
Primitive = Callable[..., Value]
INF = math.inf
COUNTS = WHOLE | LUMPY

# For each op, `rule(result, *arguments)`: the derivative by each argument. Where there is no rule,
# or it gives None, differences stand in.
PARTIALS: dict[int, Partials] = {}


def primitive(
    op: int,
    partials: Partials | None = None,
    lower: float = -INF,
    upper: float = INF,
    flags: int = 0,
) -> Primitive:
    TRAITS[op] = lower, upper, flags, 0
    if partials:
        PARTIALS[op] = partials
    return lambda *arguments: apply(op, *arguments)


def scalar_primitive(
    formula: Any,
    partials: Partials | None = None,
    lower: float = -INF,
    upper: float = INF,
    flags: int = 0,
) -> Primitive:
    """A new element-wise function, from a Numba function of up to six floats that never raises."""
    return primitive(loops.scalar_op(formula).number, partials, lower, upper, flags)


def _array_call(op: int, inputs: Value, outputs: int) -> Value:
    shape, count = inputs.shape[:-1], inputs.shape[-1]
    if inputs.graph is not None:
        weights = np.ones(inputs.shape)
        weights[..., 0] = outputs
        calls = rows(inputs.graph, op, inputs.data, weights).data[..., None, None]
        calls, parts = np.broadcast_arrays(calls, np.arange(outputs, dtype=float)[:, None])
        return rows(inputs.graph, ops.PART, calls, parts)
    memory = np.zeros((math.prod(shape), outputs + count))
    memory[:, outputs:] = inputs.data.reshape(-1, count)
    slots = np.arange(memory.size).reshape(memory.shape)
    calls = np.column_stack([slots[:, 0], np.tile([outputs, count], (len(slots), 1))])
    calls = np.column_stack([calls, slots[:, outputs:]]).ravel()
    header = [OPS[op].load(), HEADER + len(calls), len(slots), 0, 0]
    code = np.concatenate([header, calls, [END]]).astype(np.int32)
    run_program(memory.reshape(-1), code, 0, ADDRESSES)
    return Value(memory[:, :outputs].reshape(*shape, outputs))


def array_primitive(
    formula: Any, adjoint: Any = None, lower: float = -INF, upper: float = INF, flags: int = 0
) -> Callable[[Value, int], Value]:
    """A new function `(inputs, outputs)` from the last axis of a value to that many results.

    `formula(inputs, outputs)` is a Numba function on flat arrays that never raises. `adjoint` is
    another: its inputs are the formula's, then a weight for each result, and its outputs are the
    derivatives of the weighted sum by each input. Without it no gradient sampler is used.
    """
    op = loops.array_op(formula).number
    TRAITS[op] = lower, upper, ARRAY | flags | (0 if adjoint else JUMPS), 0
    if adjoint:
        TRAITS["adjoint"][op] = loops.array_op(adjoint).number
        TRAITS["flags"][TRAITS["adjoint"][op]] = ARRAY | JUMPS
    return lambda inputs, outputs: _array_call(op, inputs, outputs)


def _bell(x: Value) -> Value:
    return -0.5 * x * x - 0.5 * math.log(2 * math.pi)


def _flat(result: Value, *arguments: Value) -> list[float]:
    return [0.0] * len(arguments)


# The rules refer to these before they are defined.
log: Primitive
ilogit: Primitive
digamma: Primitive
share: Primitive

primitive(ops.MULTIPLY, lambda _, a, b: (b, a))
primitive(ops.DIVIDE, lambda y, a, b: (1.0 / b, -y * (1.0 / b)))
primitive(ops.POWER, lambda y, a, b: (b * a ** (b - 1.0), y * log(a)))
primitive(ops.AT_MOST, _flat, 0.0, 1.0, COUNTS | JUMPS)
primitive(ops.TABLE, flags=ARRAY)
primitive(ops.PICK, lower=1.0, flags=ARRAY | COUNTS | JUMPS)
primitive(ops.SEARCH, _flat, 0.0, flags=COUNTS | JUMPS)

sqrt = primitive(ops.SQRT, lambda y, x: (0.5 / y,), 0.0, flags=INCREASING)
exp = primitive(ops.EXP, lambda y, x: (y,), 0.0, flags=INCREASING)
expm1 = primitive(ops.EXPM1, lambda y, x: (exp(x),), -1.0, flags=INCREASING)
log = primitive(ops.LOG, lambda y, x: (1.0 / x,), flags=INCREASING)
log1p = primitive(ops.LOG1P, lambda y, x: (1.0 / (1.0 + x),), flags=INCREASING)
softplus = primitive(ops.SOFTPLUS, lambda y, x: (ilogit(x),), 0.0, flags=INCREASING)
ilogit = primitive(ops.ILOGIT, lambda y, x: (y * (1.0 - y),), 0.0, 1.0, INCREASING)
phi = primitive(ops.PHI, lambda y, x: (exp(_bell(x)),), 0.0, 1.0, INCREASING)
log_phi = primitive(ops.LOG_PHI, lambda y, x: (exp(_bell(x) - y),), upper=0.0, flags=INCREASING)
lgamma = primitive(ops.LGAMMA, lambda y, x: (digamma(x),))
digamma = primitive(ops.DIGAMMA)
absolute = primitive(ops.ABS, lambda y, x: (2.0 * (x >= 0.0) - 1.0,), 0.0)
floor = primitive(ops.FLOOR, _flat, flags=INCREASING | COUNTS | JUMPS)
equal = primitive(ops.EQUAL, _flat, 0.0, 1.0, COUNTS | JUMPS)
minimum = primitive(ops.MINIMUM, lambda y, a, b: (a <= b, a > b))
maximum = primitive(ops.MAXIMUM, lambda y, a, b: (a > b, a <= b))
where = primitive(ops.WHERE, lambda y, c, a, b: (0.0, 1.0 - equal(c, 0.0), equal(c, 0.0)))
cut = primitive(ops.CUT, _flat, flags=INCREASING)
log_add_exp = primitive(ops.LOG_ADD_EXP, lambda y, a, b: (share(a, b), 1.0 - share(a, b)))
share = primitive(ops.SHARE, None, 0.0, 1.0)
weigh = primitive(ops.WEIGH, lambda y, a, b: (y, 0.0), 0.0)
peak = primitive(ops.PEAK, _flat)

# Both are 0 if a <= b, and minus infinity otherwise. `require` is a wall that the posterior may
# lean on, which gradient samplers avoid. `check` guards a parameter's range, where it seldom does.
require = primitive(ops.REQUIRE, _flat, upper=0.0, flags=JUMPS)
check = primitive(ops.CHECK, _flat, upper=0.0)


def fold(function: Callable[[Value, Value], Value], x: Value) -> Value:
    """Combine along the last axis, by halves, with a function such as `maximum`."""
    while x.shape[-1] > 1:
        half = x.shape[-1] // 2
        pairs = function(x[..., :half], x[..., half : 2 * half])
        x = concatenate([pairs, x[..., 2 * half :]])
    return x[..., 0]


def relative_weights(logs: Value) -> tuple[Value, Value]:
    """exp(logs - reference) along the last axis, where the largest is 1, and that reference."""
    reference = fold(peak, logs) if logs.shape[-1] > 1 else peak(logs[..., 0], -INF)
    return weigh(logs, reference[..., None]), reference


def log_sum_exp(logs: Value) -> Value:
    """log(sum(exp(logs))) along the last axis. NaN counts as impossible."""
    if logs.shape[-1] <= 2:
        return fold(log_add_exp, logs)
    weights, reference = relative_weights(logs)
    return reference + log(total(weights))


def _look_up(op: int, key: Like, entries: Value) -> Value:
    key = Value.of(key)
    graph = graph_of([key, entries]) or Graph()
    tables = rows(graph, ops.TABLE, entries.nodes(graph))
    return apply(op, Value(key.nodes(graph), graph), tables).folded()


def select(position: Like, entries: Value) -> Value:
    """The entry at a position, from 1, of the last axis; NaN if there is none.

    The position is broadcast against the other axes.
    """
    position = Value.of(position).folded()
    if position.graph is not None:
        return _look_up(ops.SELECT, position, entries)
    inside = (position.data >= 1) & (position.data < entries.shape[-1] + 1)
    shape = np.broadcast_shapes(position.shape, entries.shape[:-1])
    index = np.broadcast_to(np.where(inside, position.data - 1, 0).astype(int), shape)
    entries = entries.broadcast_to((*shape, entries.shape[-1]))
    chosen = entries.rearranged(lambda data: np.take_along_axis(data, index[..., None], -1))[..., 0]
    return chosen if inside.all() else blend(inside, chosen, np.nan)


def total_of_weights(x: Value) -> Value:
    """`total(x)`, where the sum of a row such as p[z,] is looked up among the sums of p's rows."""
    graph = x.graph
    if graph is None or not (graph.op[x.data[..., 0]] == ops.SELECT).any():
        return total(x)
    picked = (graph.op[x.data] == ops.SELECT).all(axis=-1)
    index, tables = (graph.operand(x.data[picked], k) for k in (0, 1))
    size = graph.count[tables].max(initial=0)
    whole_row = ((index == index[:, :1]) & (graph.count[tables] == size)).all(axis=1)
    picked[picked] = whole_row
    sums = np.empty(picked.shape, np.int32)
    sums[~picked] = total(x[~picked]).nodes(graph)
    if picked.any():
        index, tables = index[whole_row, 0], tables[whole_row]
        kinds = rows(graph, ops.TABLE, tables).data
        _, first, kind = np.unique(kinds, return_index=True, return_inverse=True)
        entries = graph.edge_node[graph.first[tables[first]][:, None] + np.arange(size)[:, None]]
        by_row = rows(graph, ops.TABLE, total_of_weights(Value(entries, graph)).nodes(graph))
        sums[picked] = apply(ops.SELECT, Value(index, graph), by_row[kind]).data
    return Value(sums, graph)


def count_below(x: Like, ascending: Value) -> Value:
    """How many entries of the last axis are strictly less than x."""
    x = Value.of(x)
    if ascending.shape[-1] <= 8 or graph_of([x, ascending]) is None:
        return total(ascending < x[..., None])
    return _look_up(ops.SEARCH, x, ascending)


for _op, _lower, _upper, _flags in [
    (ops.UNIFORM, 0.0, 1.0, 0),
    (ops.NORMAL, -INF, INF, 0),
    (ops.GAMMA, 0.0, INF, 0),
    (ops.LOG_GAMMA, -INF, INF, 0),
    (ops.POISSON, 0.0, INF, COUNTS),
    (ops.BINOMIAL, 0.0, INF, COUNTS),
]:
    primitive(_op, None, _lower, _upper, RANDOM | JUMPS | _flags)


class Random:
    """Independent draws for a plate of `size` relations: one for each element of the result.

    Arguments have the plate as their first axis, of that size or 1; `shape` adds further axes.
    """

    def __init__(self, graph: Graph, size: int) -> None:
        self.graph, self.size = graph, size

    def _draw(self, op: int, *arguments: Like) -> Value:
        first, *rest = (Value.of(argument) for argument in arguments)
        shape = np.broadcast_shapes(first.shape, *(other.shape for other in rest))
        return apply(op, first.broadcast_to((self.size, *shape[1:])), *rest, graph=self.graph)

    def uniform(self, *shape: int) -> Value:
        return self._draw(ops.UNIFORM, np.zeros((1, *shape)))

    def normal(self, *shape: int) -> Value:
        return self._draw(ops.NORMAL, np.zeros((1, *shape)))

    def gamma(self, shape: Like) -> Value:
        """Rate 1; never underflows to 0."""
        return self._draw(ops.GAMMA, shape)

    def log_gamma(self, shape: Like) -> Value:
        return self._draw(ops.LOG_GAMMA, shape)

    def poisson(self, mean: Like) -> Value:
        return self._draw(ops.POISSON, mean)

    def binomial(self, p: Like, n: Like) -> Value:
        return self._draw(ops.BINOMIAL, p, n)

    def categorical(self, weights: Value) -> Value:
        """A position from 1 along the last axis, with probability in proportion to its weight."""
        weights = weights.broadcast_to((self.size, *weights.shape[1:]))
        inputs = concatenate([self.uniform(*weights.shape[1:-1], 1), weights])
        return _array_call(ops.PICK, inputs, 1)[..., 0]
