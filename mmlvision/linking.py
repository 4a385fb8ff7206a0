"""Lets one compiled kernel call any family's kernels by their addresses.

The search of point sets is far larger than the formulas of a shape. Called this way it compiles once for all kinds,
and each kind adds only its few short loops.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload

TABLE, ROW = types.float64[:, ::1], types.float64[::1]
SIGNATURE = types.none(TABLE, TABLE, types.int32[::1], ROW, TABLE)  # points, normals, members, shape, out


def address_of(kernel: Any) -> Any:
    """Compiles a kernel for `SIGNATURE`, and returns what `call` takes. It holds in this process only."""
    if not hasattr(kernel, "overloads"):  # compiling is turned off
        return kernel
    kernel.compile(SIGNATURE.args)
    compiled = kernel.overloads[SIGNATURE.args]
    return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)


def call(address: Any, arguments: tuple[Any, ...]) -> None:
    """Runs the kernel at an address."""
    address(*arguments)


@intrinsic
def call_native(typing_context: Any, address: Any, arguments: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convention = context.call_conv
        callee = builder.inttoptr(values[0], ir.PointerType(convention.get_function_type(types.none, SIGNATURE.args)))
        unpacked = [builder.extract_value(values[1], index) for index in range(len(SIGNATURE.args))]
        status, _ = convention.call_function(builder, callee, types.none, SIGNATURE.args, unpacked)
        with builder.if_then(status.is_error, likely=False):
            convention.return_status_propagate(builder, status)
        return context.get_dummy_value()

    return types.none(types.int64, types.Tuple(SIGNATURE.args)), generate


@overload(call, inline="always")
def compiled_call(address: Any, arguments: Any) -> Callable[..., None]:
    def run(address: Any, arguments: Any) -> None:
        call_native(address, arguments)  # type: ignore[call-arg]

    return run
