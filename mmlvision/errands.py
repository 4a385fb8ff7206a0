"""Lets any thread run a part or a step, given only the address of some code and that of a frame with the arguments."""

from typing import Any

from llvmlite import ir
from numba import typeof, types
from numba.core import cgutils

from mmlvision.atomics import intrinsic
from mmlvision.jobs import Job

WORD = ir.IntType(64)
ERRAND = ir.FunctionType(ir.VoidType(), [WORD, WORD])  # takes the frame and the job's number
JOB = typeof(Job(0, 1))


@intrinsic
def do_job(typing: Any, code: Any, frame: Any, job: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.call(builder.inttoptr(values[0], ERRAND.as_pointer()), values[1:])
        return context.get_dummy_value()

    return types.none(types.int64, types.int64, types.int64), emit


def borrowed(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """The same arrays without their counts of references, which threads would take from each other at every call."""
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder, value)
        array.meminfo = array.meminfo.type(None)
        return array._getvalue()
    for index, member in enumerate(getattr(kind, "types", ())):
        own = borrowed(context, builder, member, builder.extract_value(value, index))
        value = builder.insert_value(value, own, index)
    return value


def job_code(context: Any, module: Any, compiled: Any, frame_type: Any) -> tuple[Any, Any]:
    """An `ERRAND` that calls a compiled function, and the fields of Numba's status.

    The frame holds the arguments, the number of jobs and the place of the outcomes. After it, a job that fails leaves
    its status.
    """
    code = ir.Function(module, ERRAND, module.get_unique_name(f"job_{compiled.fndesc.qualname}"))
    code.linkage, builder, (address, job) = "internal", ir.IRBuilder(code.append_basic_block()), code.args
    frame = builder.load(builder.inttoptr(address, frame_type.as_pointer()))
    arguments, count, slots = cgutils.unpack_tuple(builder, frame)
    context.add_linking_libs([compiled.library])
    values = [*cgutils.unpack_tuple(builder, arguments), context.make_tuple(builder, JOB, (job, count))]
    status, outcome = context.call_internal_no_propagate(builder, compiled.fndesc, compiled.signature, values)
    with builder.if_then(status.is_error, likely=False):
        failure = cgutils.make_anonymous_struct(builder, status)
        place = builder.inttoptr(address, ir.LiteralStructType([frame_type, failure.type]).as_pointer())
        builder.store(failure, cgutils.gep_inbounds(builder, place, 0, 1))
        builder.ret_void()
    if (kind := compiled.signature.return_type) != types.none:
        context.pack_value(builder, kind, outcome, builder.gep(slots, [job]))
    builder.ret_void()
    return code, status
