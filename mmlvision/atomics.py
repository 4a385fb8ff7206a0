"""What threads need to meet inside a kernel, and Numba lacks."""

import os
import platform
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

intrinsic: Any = extending.intrinsic


@intrinsic
def swap(typing: Any, board: Any, entry: Any, old: Any, new: Any) -> Any:
    """Replaces an entry if it is still the old one, and says whether it was. All threads see swaps in one order."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        place = builder.gep(context.make_array(board)(context, builder, values[0]).data, [values[1]])
        return builder.extract_value(builder.cmpxchg(place, *values[2:], "seq_cst"), 1)

    return types.boolean(board, types.int64, types.int64, types.int64), emit


@intrinsic
def look(typing: Any, board: Any, entry: Any) -> Any:
    """An entry that another thread may be changing."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        place = builder.gep(context.make_array(board)(context, builder, values[0]).data, [values[1]])
        return builder.load_atomic(place, "acquire", 8)

    return types.int64(board, types.int64), emit


@intrinsic
def give_way(typing: Any) -> Any:
    """Lets any other thread that is waiting for this core have it."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        name = "SwitchToThread" if os.name == "nt" else "sched_yield"
        builder.call(cgutils.get_or_insert_function(builder.module, ir.FunctionType(ir.IntType(32), []), name), [])
        return context.get_dummy_value()

    return types.none(), emit


@intrinsic
def pause(typing: Any) -> Any:
    """Lets the other half of this core work."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if platform.machine().lower() in ("x86_64", "amd64"):
            nothing = ir.FunctionType(ir.VoidType(), [])
            builder.call(cgutils.get_or_insert_function(builder.module, nothing, "llvm.x86.sse2.pause"), [])
        return context.get_dummy_value()

    return types.none(), emit
