"""A Numba intrinsic that tells the compiler which branch is rare."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


@intrinsic
def is_unlikely(_: Any, condition: Any) -> Any:
    """Return `condition`, and optimize the surrounding code for its being false."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        hint_type = ir.FunctionType(cgutils.bool_t, [cgutils.bool_t] * 2)
        hint = cgutils.get_or_insert_function(builder.module, hint_type, "llvm.expect.i1")
        return builder.call(hint, [arguments[0], cgutils.false_bit])

    return types.boolean(types.boolean), generate_code
