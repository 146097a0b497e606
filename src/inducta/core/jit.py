"""Decorators that compile kernels with Numba and cache them on disk, and a prefetch intrinsic."""

import logging
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, event
from numba.extending import intrinsic, register_jitable

from inducta.core.jit_cache import COMPILATION_TIMER
from inducta.core.kernel_cache import KernelCache

_FASTMATH_FLAGS = {"reassoc", "contract"}


class _CompilationListener(event.Listener):
    """Times compilation, and logs the first. Loading a cached kernel raises no such event."""

    def __init__(self) -> None:
        self._has_logged, self._depth, self._timing = False, 0, ExitStack()

    def on_start(self, start_event: event.Event) -> None:
        self._depth += 1  # a kernel's callees are compiled within its own event
        if self._depth == 1:
            self._timing.enter_context(COMPILATION_TIMER.measure_block())
        module = start_event.data["dispatcher"].__module__ or ""  # None for code from `exec`
        if not self._has_logged and module.startswith("inducta"):
            self._has_logged = True
            logging.getLogger("inducta").info("Compiling kernels (first run only).")

    def on_end(self, end_event: event.Event) -> None:
        self._depth -= 1
        if not self._depth:
            self._timing.close()


event.register("numba:compile", _CompilationListener())


def _compile_cached[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    jit = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
    dispatcher = jit(function)
    dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` on its first call. It releases the GIL, so threads run in parallel."""
    return _compile_cached(function)


def inline_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile like `kernel`, and inline `function` before type inference, at each call.

    LLVM processes a callee again in each caller, so this saves time for a thin caller of large
    functions. For a function with many calls, a helper compiles faster.
    """
    return _compile_cached(function, inline="always")


def no_alloc_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile like `kernel`, without reference counting. `function` must not allocate arrays."""
    return _compile_cached(function, _nrt=False)


def fastmath_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile like `kernel`, reassociating sums to vectorize them. Infinities are preserved."""
    return _compile_cached(function, fastmath=_FASTMATH_FLAGS)


def _compile_helper[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    """Omit the wrapper for calls from Python, which is most of a small function's compile time."""
    jit = numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, error_model="numpy", **options)
    return cast(Function, jit(function))


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` for calls from kernels. Python cannot call it."""
    return _compile_helper(function, _nrt=True, fastmath=False)


def no_alloc_helper[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile like `helper`, for inlining by LLVM. `function` must not allocate arrays."""
    return _compile_helper(function, _nrt=False, forceinline=True)


def fastmath_helper[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile like `helper`, reassociating sums. `function` must not allocate arrays."""
    return _compile_helper(function, _nrt=False, fastmath=_FASTMATH_FLAGS)


def jitable[Function: Callable[..., Any]](function: Function) -> Function:
    """Leave `function` interpreted when Python calls it, and compile it when a kernel does."""
    return cast(Function, register_jitable(error_model="numpy", forceinline=True)(function))


typed_int = cast(Callable[[int], int], np.int64)
"""Converts a constant argument. Numba otherwise compiles the callee again for each constant."""


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Prefetch `array[index]` into the cache. An out-of-range `index` is harmless."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        options = [cgutils.int32_t(value) for value in (0, 3, 1)]  # read, high locality, data
        hint_type = ir.FunctionType(ir.VoidType(), [value.type for value in (address, *options)])
        hint = cgutils.get_or_insert_function(builder.module, hint_type, "llvm.prefetch.p0")
        builder.call(hint, [address, *options])

    return types.void(array, types.intp), generate_code
