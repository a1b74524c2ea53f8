"""The ops that the rest of the package knows by number. The library adds more."""

from __future__ import annotations

import math
from typing import Any

from bugs_kernel.engine import random, vector_math
from bugs_kernel.engine.compiler import Op, Pointer
from bugs_kernel.engine.lanes import (
    Lanes,
    choose,
    fetch,
    fma,
    load,
    magnitude,
    root,
    round_down,
    spread,
    store,
    total,
)
from bugs_kernel.engine.loops import argument_slot, array_op, scalar_op, vector_op
from bugs_kernel.engine.machine import COUNT, HEADER, OUT, WIDTH
from bugs_kernel.engine.pointers import offset

SQRT_HALF = math.sqrt(0.5)
LOWEST = -1e300


def _no_work(memory: Pointer, code: Pointer, _: Pointer) -> None:
    """Constants, inputs and parts of results are nodes of a graph, but never instructions."""


def short_sums(memory: Pointer, code: Pointer, _: Pointer) -> None:
    """Weighted sums, WIDTH at a time: `[terms, weights, operand...]`. A zero weight is padding."""
    out, at = offset(memory, code[OUT]), HEADER
    for chunk in range((code[COUNT] + WIDTH - 1) >> 3):
        terms, weights = code[at], offset(memory, code[at + 1])
        result = load(weights, 0)
        for term in range(terms):
            weight = load(weights, (term + 1) * WIDTH)
            value = fetch(memory, code, code[at + 2 + term])
            result = fma(weight, choose(weight == 0.0, 0.0, value), result)
        store(out, chunk * WIDTH, result)
        at += 2 + terms


def long_sums(memory: Pointer, code: Pointer, _: Pointer) -> None:
    """Weighted sums, one at a time, WIDTH terms a step: `[steps, weights, operand...]`."""
    at = HEADER
    for row in range(code[COUNT]):
        steps, weights = code[at], offset(memory, code[at + 1])
        result, other = spread(0.0), spread(0.0)
        for step in range(steps):
            weight = load(weights, step * WIDTH)
            value = fetch(memory, code, code[at + 2 + step])
            # Two running sums take turns, so that one addition need not wait for the last.
            result, other = other, fma(weight, choose(weight == 0.0, 0.0, value), result)
        memory[code[OUT] + row] = total(result + other)
        at += 2 + steps


def scatter(memory: Pointer, code: Pointer, _: Pointer) -> None:
    """Copy slots, listed as `[to, from]` pairs."""
    for k in range(code[COUNT]):
        memory[code[HEADER + 2 * k]] = memory[code[HEADER + 2 * k + 1]]


def table(entries: Any, size: Any) -> None:
    """A table is its size, with the entries behind it."""
    size[0] = len(entries)


def select(memory: Pointer, code: Pointer, _: Pointer) -> None:
    """The entry at a position of a table, from 1; NaN if there is none."""
    for k in range(code[COUNT]):
        position = memory[argument_slot(code, 2, k, 0)]
        entries = offset(memory, argument_slot(code, 2, k, 1))
        inside = 1.0 <= position < entries[0] + 1.0
        memory[code[OUT] + k] = entries[int(position)] if inside else math.nan


def search(memory: Pointer, code: Pointer, _: Pointer) -> None:
    """How many entries of an ascending table lie below a value."""
    for k in range(code[COUNT]):
        value = memory[argument_slot(code, 2, k, 0)]
        entries = offset(memory, argument_slot(code, 2, k, 1))
        low, high = 0, int(entries[0])
        while low < high:
            middle = (low + high + 1) >> 1
            low, high = (middle, high) if entries[middle] < value else (low, middle - 1)
        memory[code[OUT] + k] = low


def pick(inputs: Any, position: Any) -> None:
    """From a uniform draw and weights, a position from 1; NaN if no weight is positive."""
    remaining = 0.0
    for k in range(1, len(inputs)):
        remaining += inputs[k]
    remaining *= inputs[0]
    position[0] = math.nan
    for k in range(1, len(inputs)):
        if inputs[k] > 0.0 and remaining > 0.0:
            position[0] = k
        remaining -= inputs[k]


def identity(x: Lanes) -> Lanes:
    return x


def multiply(a: Lanes, b: Lanes) -> Lanes:
    """Zero times anything is zero, so that a term that is switched off cannot spoil a sum."""
    return choose((a == 0.0) | (b == 0.0), 0.0, a * b)


def divide(a: Lanes, b: Lanes) -> Lanes:
    return a / b


def square_root(x: Lanes) -> Lanes:
    return root(x)


def ilogit(x: Lanes) -> Lanes:
    return 1.0 / (1.0 + vector_math.exp(0.0 - x))


def absolute(x: Lanes) -> Lanes:
    return magnitude(x)


def floor(x: Lanes) -> Lanes:
    return round_down(x)


def at_most(a: Lanes, b: Lanes) -> Lanes:
    return choose(a <= b, 1.0, 0.0)


def equal(a: Lanes, b: Lanes) -> Lanes:
    return choose(a == b, 1.0, 0.0)


def minimum(a: Lanes, b: Lanes) -> Lanes:
    return choose(a <= b, a, choose(b < a, b, math.nan))


def maximum(a: Lanes, b: Lanes) -> Lanes:
    return choose(b <= a, a, choose(a < b, b, math.nan))


def where(condition: Lanes, a: Lanes, b: Lanes) -> Lanes:
    return choose(condition == 0.0, b, a)


def require(a: Lanes, b: Lanes) -> Lanes:
    return choose(a <= b, 0.0, -math.inf)


# The next three weigh alternatives by their log densities, and read NaN as impossible.


def peak(a: Lanes, b: Lanes) -> Lanes:
    a = choose(spread(LOWEST) < a, a, LOWEST)
    return choose(a < b, b, a)


def weigh(log_density: Lanes, reference: Lanes) -> Lanes:
    possible = spread(LOWEST) < log_density
    return choose(possible, vector_math.decay(log_density - reference), 0.0)


def log_add_exp(a: Lanes, b: Lanes) -> Lanes:
    a, b = choose(a == a, a, -math.inf), choose(b == b, b, -math.inf)
    larger = choose(a < b, b, a)
    return choose(larger < LOWEST, larger, larger + vector_math.softplus(0.0 - magnitude(a - b)))


def share(a: Lanes, b: Lanes) -> Lanes:
    """exp(a) / (exp(a) + exp(b))."""
    ratio = 1.0 / (1.0 + vector_math.exp(choose(b == b, b, -math.inf) - a))
    return choose(spread(LOWEST) < a, ratio, 0.0)


def guarded_lgamma(x: Lanes) -> Lanes:
    """Further out, its differences in a density are rounding error, which can pass for a mode."""
    return choose(x < 1e10, vector_math.lgamma(x), math.nan)


def rough_ilogit(x: Lanes) -> Lanes:
    """Exactly 0 far out, since it may multiply an infinite covariate such as log(0)."""
    return choose(x < -700.0, 0.0, 1.0 / (1.0 + vector_math.rough_exp(0.0 - x)))


def rough_share(a: Lanes, b: Lanes) -> Lanes:
    ratio = 1.0 / (1.0 + vector_math.rough_exp(choose(b == b, b, -math.inf) - a))
    return choose(spread(LOWEST) < a, ratio, 0.0)


def power(x: float, y: float) -> float:
    return x**y


def phi(x: float) -> float:
    return 0.5 * math.erfc(-x * SQRT_HALF)


def log_phi(x: float) -> float:
    tail = 0.5 * math.erfc(abs(x) * SQRT_HALF)
    if not x < -30.0:
        return math.log1p(-tail) if x > 0.0 else math.log(tail)
    r = 1.0 / (x * x)
    series = 1.0 - r * (1.0 - r * (3.0 - r * (15.0 - r * (105.0 - r * 945.0))))
    return -0.5 * x * x - vector_math.HALF_LOG_2PI + math.log(series / -x)


CONSTANT, INPUT, PART = (Op(_no_work).number for _ in range(3))
SUM = Op(short_sums, price=(0, 5)).number
LONG_SUM = Op(long_sums, price=(20, 5)).number
SCATTER = Op(scatter, price=(6, 0)).number
TABLE = array_op(table).number
SELECT = Op(select, price=(20, 0)).number
SEARCH = Op(search, price=(100, 0)).number
PICK = array_op(pick).number
COPY = vector_op(identity).number
CUT = vector_op(identity).number
MULTIPLY = vector_op(multiply).number
DIVIDE = vector_op(divide).number
POWER = scalar_op(power).number
SQRT = vector_op(square_root).number
EXP = vector_op(vector_math.exp).number
EXPM1 = vector_op(vector_math.expm1).number
LOG = vector_op(vector_math.log).number
LOG1P = vector_op(vector_math.log1p).number
SOFTPLUS = vector_op(vector_math.softplus).number
ILOGIT = vector_op(ilogit).number
PHI = scalar_op(phi).number
LOG_PHI = scalar_op(log_phi).number
LGAMMA = vector_op(vector_math.lgamma).number
DIGAMMA = vector_op(vector_math.digamma).number
ABS = vector_op(absolute).number
FLOOR = vector_op(floor).number
AT_MOST = vector_op(at_most).number
EQUAL = vector_op(equal).number
MINIMUM = vector_op(minimum).number
MAXIMUM = vector_op(maximum).number
WHERE = vector_op(where).number
REQUIRE = vector_op(require).number
CHECK = vector_op(require).number
PEAK = vector_op(peak).number
WEIGH = vector_op(weigh).number
LOG_ADD_EXP = vector_op(log_add_exp).number
SHARE = vector_op(share).number
UNIFORM = scalar_op(random.uniform, random=True).number
NORMAL = scalar_op(random.normal, random=True).number
GAMMA = scalar_op(random.gamma, random=True).number
LOG_GAMMA = scalar_op(random.log_gamma, random=True).number
POISSON = scalar_op(random.poisson, random=True).number
BINOMIAL = scalar_op(random.binomial, random=True).number

# Versions for densities, which must not come out too high where they lose accuracy.
GUARDED = {LGAMMA: vector_op(guarded_lgamma).number, EXP: vector_op(vector_math.guarded_exp).number}

# Quicker stand-ins, for values that only a gradient needs.
ROUGH = {ILOGIT: vector_op(rough_ilogit).number, SHARE: vector_op(rough_share).number}
