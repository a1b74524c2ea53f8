"""Hamiltonian transitions: NUTS (Hoffman and Gelman 2014, with multinomial choice), and paths of
random length, which need about half the gradients once the right length is known.

The instruction is `[size, live, stream, settings, dense, value, gradient program..., value
program...]`. `size` is a multiple of WIDTH, and the vectors below follow one another from `live`.
Momentum is standard normal. It moves the position by SCALE times itself, plus each of its first
`dense` elements times one of the COLUMNS. POSITION, GRADIENT and DENSITY are always up to date.
"""

from __future__ import annotations

import math

from bugs_kernel.engine.compiler import Op, Pointer, helper, inline
from bugs_kernel.engine.lanes import fma, load, spread, store, total
from bugs_kernel.engine.machine import COUNT, HEADER, OUT, STREAM, WIDTH, run
from bugs_kernel.engine.pointers import as_words, offset
from bugs_kernel.engine.random import normal, uniform

DEEPEST = 10
SETTINGS, DENSE, VALUE_PROGRAM, GRADIENT_PROGRAM = range(HEADER, HEADER + 4)

POSITION, GRADIENT, FORCE, MOMENTUM, LEFT, RIGHT = 0, 1, 2, 3, 4, 8
CHOSEN, CANDIDATE, SAVED, SCALE, TREES = 12, 14, 16, 20, 21
TREE = 3  # A tree is the sum of its momenta, its first one and its last one.
COLUMNS = TREES + TREE * (DEEPEST + 2)

# TUNED is 0 when the step size is fixed. DURATION is the mean length of a path in time.
DENSITY, STEP, DURATION, DEPTH, TARGET, TUNED, LAST_MISS, DIVERGENCES, LEAPS = range(9)
# A step that changes the energy by a TOLERANCE, if there is one, is cut into finer PIECES.
# A path that leaves the support ends at one of the WALLS, which biases nothing.
EARLIER_DENSITY, TOLERANCE, PIECES, WALLS, SETTING_SLOTS = range(9, 14)
DIVERGENT = -1000.0
MOST_LEAPS, MOST_PIECES = 2.0**DEEPEST, 64


@inline
def _vector(memory: Pointer, code: Pointer, which: int) -> Pointer:
    return offset(memory, code[OUT] + which * code[COUNT])


@inline
def _copy(to: Pointer, source: Pointer, size: int) -> None:
    for k in range(0, size, WIDTH):
        store(to, k, load(source, k))


@inline
def _add(to: Pointer, source: Pointer, factor: float, size: int) -> None:
    for k in range(0, size, WIDTH):
        store(to, k, fma(load(source, k), factor, load(to, k)))


@inline
def _dot(a: Pointer, b: Pointer, size: int) -> float:
    result, other = spread(0.0), spread(0.0)
    for k in range(0, size, WIDTH):
        result, other = other, fma(load(a, k), load(b, k), result)
    return total(result + other)


@helper
def _find_force(memory: Pointer, code: Pointer) -> None:
    size, gradient = code[COUNT], _vector(memory, code, GRADIENT)
    force, scale = _vector(memory, code, FORCE), _vector(memory, code, SCALE)
    for k in range(0, size, WIDTH):
        store(force, k, load(scale, k) * load(gradient, k))
    for column in range(code[DENSE]):
        force[column] = _dot(offset(scale, (COLUMNS - SCALE + column) * size), gradient, size)


@helper
def _leap(memory: Pointer, code: Pointer, addresses: Pointer, step: float, leaps: int) -> float:
    """Leapfrog steps. Returns the log density of position and momentum together."""
    size, position = code[COUNT], _vector(memory, code, POSITION)
    momentum, force = _vector(memory, code, MOMENTUM), _vector(memory, code, FORCE)
    scale, columns = _vector(memory, code, SCALE), _vector(memory, code, COLUMNS)
    for leap in range(leaps):
        _add(momentum, force, step if leap else 0.5 * step, size)
        for k in range(0, size, WIDTH):
            move, other = load(scale, k) * load(momentum, k), spread(0.0)
            for column in range(code[DENSE]):
                move, other = other, fma(load(columns, column * size + k), momentum[column], move)
            store(position, k, fma(move + other, step, load(position, k)))
        run(memory, offset(code, GRADIENT_PROGRAM), addresses)
        _find_force(memory, code)
    _add(momentum, force, 0.5 * step, size)
    run(memory, offset(code, code[VALUE_PROGRAM]), addresses)
    memory[code[SETTINGS] + LEAPS] += leaps
    joint = memory[code[SETTINGS] + DENSITY] - 0.5 * _dot(momentum, momentum, size)
    return joint if joint < math.inf else -math.inf


@helper
def _careful_leap(
    memory: Pointer, code: Pointer, addresses: Pointer, step: float, leaps: int, before: float
) -> float:
    """`_leap`, cut finer where the density is too curved for the step, as in WALNUTS.

    Returns NaN if the way back would be cut less finely, and so would not retrace it.
    """
    settings, size = offset(memory, code[SETTINGS]), 4 * code[COUNT]
    live, saved = _vector(memory, code, POSITION), _vector(memory, code, SAVED)
    _copy(saved, live, size)
    joint, pieces = _leap(memory, code, addresses, step, leaps), 1
    tolerance, most = settings[TOLERANCE], min(MOST_PIECES, MOST_LEAPS / leaps)
    while tolerance > 0.0 and not abs(joint - before) < tolerance and pieces < most:
        _copy(live, saved, size)
        pieces *= 4
        joint = _leap(memory, code, addresses, step / pieces, leaps * pieces)
    settings[PIECES] = pieces
    if pieces == 1 or not joint - before > DIVERGENT:
        return joint
    density = settings[DENSITY]
    _copy(saved, live, size)
    while pieces > 1:
        pieces >>= 2
        back = _leap(memory, code, addresses, -step / pieces, leaps * pieces)
        if abs(back - joint) < tolerance:
            return math.nan
        _copy(live, saved, size)
    settings[DENSITY] = density
    return joint


@helper
def _launch(memory: Pointer, code: Pointer) -> float:
    """Draw a momentum, and return the joint log density. Padding has no scale and gets none."""
    stream, momentum = as_words(offset(memory, code[STREAM])), _vector(memory, code, MOMENTUM)
    scale, size = _vector(memory, code, SCALE), code[COUNT]
    for k in range(size):
        momentum[k] = normal(stream) if k < code[DENSE] or scale[k] != 0.0 else 0.0
    _find_force(memory, code)
    _copy(_vector(memory, code, CHOSEN), _vector(memory, code, POSITION), 2 * size)
    return memory[code[SETTINGS] + DENSITY] - 0.5 * _dot(momentum, momentum, size)


@inline
def _count_mishap(settings: Pointer, change: float) -> None:
    settings[WALLS if change == -math.inf else DIVERGENCES] += change <= DIVERGENT


@inline
def _tune(settings: Pointer, acceptance: float) -> None:
    """Stochastic approximation whose gain falls only when the error changes sign (Kesten 1958)."""
    if settings[TUNED] > 0.0:
        miss = acceptance - settings[TARGET]
        settings[TUNED] += miss * settings[LAST_MISS] < 0.0
        step = settings[STEP] * math.exp(2.0 * miss * settings[TUNED] ** -0.7)
        settings[STEP], settings[LAST_MISS] = min(max(step, 1e-12), 1e3), miss


def timed_path(memory: Pointer, code: Pointer, addresses: Pointer) -> None:
    stream, settings = as_words(offset(memory, code[STREAM])), offset(memory, code[SETTINGS])
    density, start = settings[DENSITY], _launch(memory, code)
    duration = settings[DURATION] * (0.6 + 0.8 * uniform(stream))
    # An occasional finer path gets into, and out of, places too curved for the usual step.
    fine = uniform(stream) < 0.03
    leaps = duration / settings[STEP] * (4.0 if fine else 1.0)
    leaps = math.ceil(leaps if 0.0 < leaps < MOST_LEAPS else MOST_LEAPS)
    step = min(duration / leaps, settings[STEP])
    change = _careful_leap(memory, code, addresses, step, int(leaps), start) - start
    acceptance = 1.0 if change >= 0.0 else math.exp(change)
    _count_mishap(settings, change)
    if not uniform(stream) < acceptance:
        _copy(_vector(memory, code, POSITION), _vector(memory, code, CHOSEN), 2 * code[COUNT])
        settings[DENSITY] = density
    if change != -math.inf:
        _tune(settings, 0.0 if settings[PIECES] > 1.0 else acceptance)


@inline
def _log_add(a: float, b: float) -> float:
    return max(a, b) + math.log(1.0 + math.exp(-abs(a - b)))


@helper
def _merged_turns(older: Pointer, size: int) -> bool:
    """Merge a tree with the one stored after it, and say whether the result makes a U-turn.

    As in Stan, each tree is also tested with one leaf of the other, or a full circle would pass.
    """
    newer, zero = offset(older, TREE * size), spread(0.0)
    a = b = c = d = e = f = zero
    for k in range(0, size, WIDTH):
        old, first, joint = load(older, k), load(older, size + k), load(older, 2 * size + k)
        new, next_, last = load(newer, k), load(newer, size + k), load(newer, 2 * size + k)
        a, b = fma(old + new, first, a), fma(old + new, last, b)
        c, d = fma(old + next_, first, c), fma(old + next_, next_, d)
        e, f = fma(joint + new, joint, e), fma(joint + new, last, f)
        store(older, k, old + new)
        store(older, 2 * size + k, last)
    least = min(min(total(a), total(b)), min(total(c), total(d)))
    return min(least, min(total(e), total(f))) <= 0.0


@helper
def _branch_turns(memory: Pointer, code: Pointer, leaf: int) -> bool:
    """Stack a leaf on the branch's trees, and merge those that it completes."""
    size, height, bits = code[COUNT], 1, leaf
    while bits:
        height, bits = height + (bits & 1), bits >> 1
    tree = _vector(memory, code, TREES + TREE * height)
    for part in range(TREE):
        _copy(offset(tree, part * size), _vector(memory, code, MOMENTUM), size)
    while leaf & 1:
        leaf, tree = leaf >> 1, offset(tree, -TREE * size)
        if _merged_turns(tree, size):
            return True
    return False


def no_u_turn(memory: Pointer, code: Pointer, addresses: Pointer) -> None:
    stream, settings = as_words(offset(memory, code[STREAM])), offset(memory, code[SETTINGS])
    size, live = code[COUNT], _vector(memory, code, POSITION)
    left, right = _vector(memory, code, LEFT), _vector(memory, code, RIGHT)
    chosen, candidate = _vector(memory, code, CHOSEN), _vector(memory, code, CANDIDATE)
    path = _vector(memory, code, TREES)
    chosen_density, start = settings[DENSITY], _launch(memory, code)
    _copy(left, live, 4 * size)
    _copy(right, live, 4 * size)
    _copy(path, offset(live, MOMENTUM * size), size)
    step = settings[STEP] * (0.25 if uniform(stream) < 0.03 else 0.65 + 0.35 * uniform(stream))
    weight = accepted = leaves = candidate_density = left_change = right_change = 0.0
    deepest = int(settings[DEPTH]) if 0.0 < settings[DEPTH] < DEEPEST else DEEPEST
    # A stretch of too many pieces ends a path as a U-turn does, since both ways cut it alike.
    most_pieces, pieces = 2.0 * (1 << deepest), 0.0
    for depth in range(deepest):
        forward = uniform(stream) < 0.5
        end, other_end, direction = (right, left, step) if forward else (left, right, -step)
        _copy(live, end, 4 * size)
        _copy(offset(path, size), offset(other_end, MOMENTUM * size), size)
        _copy(offset(path, 2 * size), offset(end, MOMENTUM * size), size)
        branch_weight, stop, change = -math.inf, False, right_change if forward else left_change
        branch_pieces = 0.0
        for leaf in range(1 << depth):
            change = _careful_leap(memory, code, addresses, direction, 1, start + change) - start
            # A wall says nothing against the step size, unless the very first step meets it.
            leaves, stop = leaves + (change != -math.inf or depth == 0), not change > DIVERGENT
            _count_mishap(settings, change)
            accepted += 0.0 if stop or settings[PIECES] > 1.0 else math.exp(min(change, 0.0))
            branch_pieces += settings[PIECES] * (leaf > 0)
            pieces += settings[PIECES]
            if stop or branch_pieces > most_pieces or _branch_turns(memory, code, leaf):
                stop = True
                break
            branch_weight = _log_add(branch_weight, change) if leaf else change
            if leaf == 0 or uniform(stream) < math.exp(change - branch_weight):
                _copy(candidate, live, 2 * size)
                candidate_density = settings[DENSITY]
        if stop:
            break
        if uniform(stream) < math.exp(branch_weight - weight):
            _copy(chosen, candidate, 2 * size)
            chosen_density = candidate_density
        weight = _log_add(weight, branch_weight)
        if _merged_turns(path, size) or pieces > most_pieces:
            break
        _copy(end, live, 4 * size)
        left_change, right_change = (left_change, change) if forward else (change, right_change)
    _copy(live, chosen, 2 * size)
    settings[DENSITY] = chosen_density
    _tune(settings, accepted / leaves)


TIMED_PATH = Op(timed_path).number
NO_U_TURN = Op(no_u_turn).number
