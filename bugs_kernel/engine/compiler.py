"""The three kinds of compiled function: kernels, their helpers, and ops."""

from __future__ import annotations

import contextlib
import functools
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

import numba
import numpy as np
from numba import extending, types
from numba.core.compiler_lock import global_compiler_lock

from bugs_kernel.engine.cache import DiskCache, full_marker
from bugs_kernel.engine.pipelines import EntryPipeline, HelperPipeline
from bugs_kernel.engine.typer import Helper

# Values that exist only inside compiled code, where Python's types do not describe them.
Pointer = Any
Integer = Any
Compiled = Any

OP_ARGUMENTS = types.CPointer(types.f8), types.CPointer(types.i4), types.CPointer(types.i8)
OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
MOST_OPS = 512
PREPARING = "Preparing the sampler. This happens once; later runs start at once."

OPS: list[Op] = []
ADDRESSES = np.zeros(MOST_OPS, np.int64)
_listeners: list[Callable[[str], None]] = []


@contextlib.contextmanager
def on_compile(callback: Callable[[str], None]) -> Iterator[None]:
    """Tell `callback`, once, if anything in this block has to wait for the compiler."""
    once = functools.cache(callback)
    _listeners.append(once)
    try:
        yield
    finally:
        _listeners.remove(once)


def _announce() -> None:
    for listener in _listeners[-1:]:
        listener(PREPARING)
        warm_in_background()


@functools.cache
def warm_in_background() -> None:
    """Fill the cache from another process, since Numba compiles one function at a time."""
    if os.environ.get("BUGS_KERNEL_WARM") == "0" or full_marker().exists():
        return
    quiet = subprocess.DEVNULL
    command = [sys.executable, "-P", "-m", "bugs_kernel.warm"]
    process = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet)
    threading.Thread(target=process.wait, daemon=True).start()


def _entry(function: Callable[..., Any], **options: Any) -> Compiled:
    return numba.njit(function, pipeline_class=EntryPipeline, **OPTIONS, **options)


def kernel(function: Callable[..., Any]) -> Compiled:
    """A cached function that Python calls. It releases the GIL and allocates nothing."""
    compiled = _entry(function, nogil=True, _nrt=False)
    compiled._cache = DiskCache(function.__name__, [function], _announce)
    return compiled


def _internal(function: Callable[..., Any], **options: Any) -> Compiled:
    options |= OPTIONS | {"nopython": True, "no_cpython_wrapper": True}
    return Helper(function, targetoptions=options, pipeline_class=HelperPipeline)


def helper(function: Callable[..., Any]) -> Compiled:
    """A function that only compiled code calls, and that allocates nothing."""
    return _internal(function, _nrt=False)


def inline(function: Callable[..., Any]) -> Compiled:
    """A helper that is always merged into its caller."""
    return _internal(function, _nrt=False, forceinline=True)


def allocating(function: Callable[..., Any]) -> Compiled:
    """A helper that may create arrays."""
    return _internal(function, _nrt=True)


def intrinsic(typer: Callable[..., Any]) -> Compiled:
    """A function written directly in LLVM's instructions."""
    return extending.intrinsic(typer)


class Op:
    """A step of a program: `function(memory, instruction, addresses)`, compiled on first use.

    Programs hold its `number`. `formula` is the function that a generic loop was built around.
    `price` is its rough time for each element and for each word of code, in tenths of a nanosecond.
    """

    def __init__(
        self,
        function: Callable[..., None],
        formula: Callable[..., Any] | None = None,
        price: tuple[int, int] = (0, 0),
    ) -> None:
        self.name, self.price = (formula or function).__name__, price
        function.__qualname__ = f"op_{self.name}"  # Symbols must differ between closures.
        origins = [function, formula] if formula else [function]
        self._function, self._cache = function, DiskCache(f"op-{self.name}", origins, _announce)
        self.number = len(OPS)
        OPS.append(self)

    def load(self) -> int:
        """Make the op callable, and return its number."""
        if not ADDRESSES[self.number]:
            self._compile()
        return self.number

    @global_compiler_lock
    def _compile(self) -> None:
        if not ADDRESSES[self.number]:
            compiled = _entry(self._function, no_cpython_wrapper=True)
            compiled._cache, self._keeps_code_alive = self._cache, compiled
            compiled.compile(types.void(*OP_ARGUMENTS))
            result = compiled.overloads[OP_ARGUMENTS]
            symbol = result.fndesc.llvm_func_name
            ADDRESSES[self.number] = result.library.get_pointer_to_function(symbol)
