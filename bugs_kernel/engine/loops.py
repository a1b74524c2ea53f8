"""The generic loops that turn a formula into an op.

An element-wise instruction lists, for each WIDTH results in turn, one operand an argument. Its
results are consecutive, in space rounded up to WIDTH.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numba import carray

from bugs_kernel.engine.compiler import Op, Pointer, allocating, inline
from bugs_kernel.engine.lanes import fetch, store
from bugs_kernel.engine.machine import COUNT, HEADER, OUT, STREAM, WIDTH, slot_of
from bugs_kernel.engine.pointers import as_words, offset


def _compiled(formula: Any, decorate: Callable[..., Any]) -> tuple[Any, Callable[..., Any]]:
    """A formula may be a plain function or already a helper."""
    if hasattr(formula, "py_func"):
        return formula, formula.py_func
    return decorate(formula), formula


def vector_op(formula: Any) -> Op:
    """An op from a function of one, two or three Lanes."""
    function, plain = _compiled(formula, inline)

    def unary(memory: Pointer, code: Pointer, _: Pointer) -> None:
        out = offset(memory, code[OUT])
        for chunk in range((code[COUNT] + WIDTH - 1) >> 3):
            store(out, chunk * WIDTH, function(fetch(memory, code, code[HEADER + chunk])))

    def binary(memory: Pointer, code: Pointer, _: Pointer) -> None:
        out = offset(memory, code[OUT])
        for chunk in range((code[COUNT] + WIDTH - 1) >> 3):
            at = HEADER + 2 * chunk
            a, b = fetch(memory, code, code[at]), fetch(memory, code, code[at + 1])
            store(out, chunk * WIDTH, function(a, b))

    def ternary(memory: Pointer, code: Pointer, _: Pointer) -> None:
        out = offset(memory, code[OUT])
        for chunk in range((code[COUNT] + WIDTH - 1) >> 3):
            at = HEADER + 3 * chunk
            a, b = fetch(memory, code, code[at]), fetch(memory, code, code[at + 1])
            store(out, chunk * WIDTH, function(a, b, fetch(memory, code, code[at + 2])))

    return Op((unary, binary, ternary)[plain.__code__.co_argcount - 1], plain, (3, 3))


@inline
def argument_slot(code: Pointer, arity: int, element: int, position: int) -> int:
    return slot_of(code, code[HEADER + (element >> 3) * arity + position], element & (WIDTH - 1))


def scalar_op(formula: Any, random: bool = False) -> Op:
    """An op from a function of up to six floats, after a stream if it is random."""
    function, plain = _compiled(formula, allocating)
    arity = plain.__code__.co_argcount - random
    last = max(arity - 1, 0)

    @inline
    def arguments(memory: Pointer, code: Pointer, element: int) -> tuple[float, ...]:
        return (
            memory[argument_slot(code, arity, element, 0)],
            memory[argument_slot(code, arity, element, min(1, last))],
            memory[argument_slot(code, arity, element, min(2, last))],
            memory[argument_slot(code, arity, element, min(3, last))],
            memory[argument_slot(code, arity, element, min(4, last))],
            memory[argument_slot(code, arity, element, min(5, last))],
        )

    def computed(memory: Pointer, code: Pointer, _: Pointer) -> None:
        for element in range(code[COUNT]):
            memory[code[OUT] + element] = function(*arguments(memory, code, element)[:arity])

    def drawn(memory: Pointer, code: Pointer, _: Pointer) -> None:
        stream, out = as_words(offset(memory, code[STREAM])), offset(memory, code[OUT])
        for element in range(code[COUNT]):
            out[element] = function(stream, *arguments(memory, code, element)[:arity])

    def drawn_freely(memory: Pointer, code: Pointer, _: Pointer) -> None:
        stream, out = as_words(offset(memory, code[STREAM])), offset(memory, code[OUT])
        for element in range(code[COUNT]):
            out[element] = function(stream)

    return Op((drawn if arity else drawn_freely) if random else computed, plain, (100, 0))


def array_op(formula: Any) -> Op:
    """An op from `formula(inputs, outputs)` on flat arrays.

    For each call the instruction lists `[slot, outputs, inputs, input slots...]`. The results start
    at that slot, and the inputs are copied in after them, so the formula may overwrite its inputs.
    """
    function, plain = _compiled(formula, allocating)

    def each_call(memory: Pointer, code: Pointer, _: Pointer) -> None:
        at = HEADER
        for _call in range(code[COUNT]):
            results, outputs, count = offset(memory, code[at]), code[at + 1], code[at + 2]
            inputs = offset(results, outputs)
            for k in range(count):
                inputs[k] = memory[code[at + 3 + k]]
            function(carray(inputs, count), carray(results, outputs))
            at += 3 + count

    return Op(each_call, plain, (50, 15))
