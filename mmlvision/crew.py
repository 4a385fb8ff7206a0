"""Shares a kernel's jobs among threads without going back to Python.

Waking a thread and handing it the GIL takes as long as a step of a small picture's search. So the pool's helpers wait
in a kernel of their own for as long as jobs keep coming, and watch a *board*: a few whole numbers in shared memory.
"""

import functools
import math
import os
import platform
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import typeof, types
from numba.core import cgutils
from numba.cpython.listobj import ListInstance
from numba.extending import intrinsic

from mmlvision.arrays import Indices
from mmlvision.casts import int64
from mmlvision.compiling import inlined, lean, part, step
from mmlvision.threads import pool

# The board has a few posts, since a job may hand out jobs of its own and callers may be many. The entries of each:
# whether it is in use; the address of the jobs' code, and of their arguments; the first and the last job that nobody
# has begun; and how many are done. After the posts stand how many helpers are wanted, and which are there.
TAKEN, CODE, FRAME, WAITING, DONE = range(5)
POST = 16  # entries: no two posts share a line of the cache
WANTED = 3 * POST
PRESENT = WANTED + POST
FIRST = 1 << 32  # times the first job's number, in WAITING
PATIENCE = 2000  # looks at an empty board, or about half a millisecond, after which a helper goes to sleep
ALONE = np.zeros(PRESENT, np.int64)
WORD = ir.IntType(64)
JOB = ir.FunctionType(ir.VoidType(), [WORD, WORD])  # takes the frame and the job's number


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


@intrinsic
def do_job(typing: Any, code: Any, frame: Any, job: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.call(builder.inttoptr(values[0], JOB.as_pointer()), values[1:])
        return context.get_dummy_value()

    return types.none(types.int64, types.int64, types.int64), emit


@part
def take_job(board: Indices, own: int) -> bool:
    """Does a job, if one is waiting: the first of a thread's `own` post, or else the last of another.

    So two threads work toward each other, and each mostly keeps to the data that it had in the step before.
    """
    for turn in range(0, WANTED, POST):
        post = (max(own, 0) + turn) % WANTED
        waiting = look(board, post + WAITING)
        first, stop = divmod(waiting, FIRST)
        if first < stop:
            if swap(board, post + WAITING, waiting, waiting + FIRST if post == own else waiting - 1):
                do_job(board[post + CODE], board[post + FRAME], first if post == own else stop - 1)
                done = look(board, post + DONE)
                while not swap(board, post + DONE, done, done + 1):
                    done = look(board, post + DONE)
            return True
    return False


@lean
def serve(board: Indices, helper: int) -> None:
    idle = 0
    while idle < PATIENCE and helper < look(board, WANTED):
        idle = 0 if take_job(board, int64(-1)) else idle + 1
        if idle:
            give_way()
    board[PRESENT + helper] = 0


@part
def hand_out(board: Indices, code: int, frame: int, count: int) -> None:
    """Returns once all the jobs are done. Nobody waits for a helper that has not begun one."""
    post, idle = 0 if count > 1 and board[WANTED] else WANTED, 0
    while post < WANTED and not swap(board, post + TAKEN, 0, 1):
        post += POST
    if post == WANTED:
        for job in range(count):
            do_job(code, frame, job)
        return
    board[post + CODE], board[post + FRAME], board[post + DONE] = code, frame, 0
    swap(board, post + WAITING, look(board, post + WAITING), count)
    while look(board, post + DONE) < count:
        idle = 0 if take_job(board, post) else idle + 1
        if idle > PATIENCE:  # not sooner: on a busy machine the core would be gone for milliseconds
            give_way()
        elif idle:
            pause()
    swap(board, post + TAKEN, 1, 0)


def borrowed(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """The same arrays without their counts of references, which threads would take from each other at every call."""
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder, value)
        array.meminfo = array.meminfo.type(None)
        return array._getvalue()
    for index, member in enumerate(kind if isinstance(kind, types.BaseTuple) else ()):
        own = borrowed(context, builder, member, builder.extract_value(value, index))
        value = builder.insert_value(value, own, index)
    return value


def spread(function: Callable[..., Any]) -> Callable[..., Any]:
    """Turns `function(*arguments, job)` into `(board, count, arguments)`, which a kernel calls to have all the jobs
    done. That gives the list of their outcomes, if they have any. An outcome may not be a view of an argument.

    Cut the jobs by the data's size, never by the number of threads, so that results do not depend on it.
    """
    work = step(function)

    def typed(typing: Any, board: Any, count: Any, arguments: Any) -> Any:
        working, handing = typeof(work), typeof(hand_out)
        one = typing.resolve_function_type(working, (*arguments, types.int64), {})
        whole = typing.resolve_function_type(handing, (board, *[types.int64] * 3), {})
        listed = types.none if one.return_type == types.none else types.List(one.return_type)

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            outcomes, slots = context.get_dummy_value(), cgutils.voidptr_t(None)
            if listed != types.none:
                room = ListInstance.allocate(context, builder, listed, values[1])
                room.size, outcomes, slots = values[1], room.value, room.data
            frame = cgutils.make_anonymous_struct(builder, [borrowed(context, builder, arguments, values[2]), slots])
            code, status = job_code(context, builder.module, working.dispatcher.overloads[one.args], frame.type)
            blank = cgutils.make_anonymous_struct(builder, [field.type(None) for field in status])
            place = cgutils.alloca_once_value(builder, cgutils.make_anonymous_struct(builder, [frame, blank]))
            addresses = builder.ptrtoint(code, WORD), builder.ptrtoint(place, WORD)
            context.get_function(handing, whole)(builder, [values[0], *addresses, values[1]])
            status = status._make(cgutils.unpack_tuple(builder, builder.extract_value(builder.load(place), 1)))
            with builder.if_then(status.is_error, likely=False):
                context.call_conv.return_status_propagate(builder, status)
            return outcomes

        return listed(board, types.int64, arguments), emit

    return intrinsic(typed)


def job_code(context: Any, module: Any, compiled: Any, frame_type: Any) -> tuple[Any, Any]:
    """A `JOB` that calls a compiled function, and the fields of Numba's status.

    The frame holds the arguments and the place of the outcomes. After it, a job that fails leaves its status.
    """
    code = ir.Function(module, JOB, module.get_unique_name("job"))
    code.linkage, builder, (address, job) = "internal", ir.IRBuilder(code.append_basic_block()), code.args
    arguments, slots = cgutils.unpack_tuple(builder, builder.load(builder.inttoptr(address, frame_type.as_pointer())))
    context.add_linking_libs([compiled.library])
    values = [*cgutils.unpack_tuple(builder, arguments), job]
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


@inlined
def jobs_for(size: float, least: float) -> int:
    """One job up to the `least` size that is worth sharing, and then an even number, which grows with its root."""
    return 2 * math.ceil(math.sqrt(size / least) / 2) if size > least else 1


@inlined
def share_of(size: int, count: int, job: int) -> tuple[int, int]:
    """Where one of `count` equal shares begins and ends."""
    return size * job // count, size * (job + 1) // count


@functools.cache
def shared_board() -> Indices:
    board = np.zeros(PRESENT + len(pool().helpers), np.int64)
    serve(board, 0)  # a helper that had to compile it would hold up the caller's own compiling
    return board


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=shared_board.cache_clear)


def crew(threads: int) -> Indices:
    """The board for a kernel that may use so many threads. It calls back the helpers that have left."""
    if threads == 1:
        return ALONE
    board = shared_board()
    board[WANTED] = wanted = min(threads - 1, len(board) - PRESENT)
    for helper in range(wanted):
        if not board.item(PRESENT + helper):
            board[PRESENT + helper] = 1
            pool().stand_aside()
            pool().errands.put(functools.partial(serve, board, helper))
    return board
