"""Shares a kernel's jobs among threads without going back to Python.

Waking a thread and handing it the GIL takes as long as a step of a small picture's search. So the pool's helpers wait
in a kernel of their own for as long as jobs keep coming, and watch a *board*: a few whole numbers in shared memory.
"""

import functools
import os
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import typeof, types
from numba.core import cgutils
from numba.cpython.listobj import ListInstance
from numpy.typing import NDArray

from mmlvision.atomics import give_way, intrinsic, look, pause, swap
from mmlvision.casts import int64
from mmlvision.compiling import lean, part
from mmlvision.errands import JOB, WORD, borrowed, do_job, job_code
from mmlvision.threads import pool

# The board has a few posts, since a job may hand out jobs of its own and callers may be many. The entries of each:
# whether it is in use; the address of the jobs' code, and of their arguments; the first and the last job that nobody
# has begun; and how many are done. After the posts stand how many helpers are wanted, for how many looks they stay
# without a job, and which are there.
TAKEN, CODE, FRAME, WAITING, DONE = range(5)
POST = 16  # entries: no two posts share a line of the cache
WANTED = 3 * POST
STAY, PRESENT = WANTED + 1, WANTED + POST
FIRST = 1 << 32  # times the first job's number, in WAITING
PATIENCE = 2000  # looks at an empty board, or about half a millisecond, after which a helper goes to sleep
STAY_PIXELS = 200  # pixels of the picture for each look more: its steps that cannot be shared take longer too
Board = NDArray[np.int64]
LEAST_PIXELS = 100_000  # a smaller picture gains less from a helper than it costs to pass the data to its core
ALONE = np.zeros(PRESENT, np.int64)


@part
def take_job(board: Board, own: int) -> bool:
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
def serve(board: Board, helper: int) -> None:
    idle = 0
    while idle < look(board, STAY) and helper < look(board, WANTED):
        idle = 0 if take_job(board, int64(-1)) else idle + 1
        if idle:
            give_way()
    board[PRESENT + helper] = 0


@part
def hand_out(board: Board, code: int, frame: int, count: int) -> None:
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


def spread(work: Callable[..., Any]) -> Callable[..., Any]:
    """Turns a part or a step `(*arguments, job)` into `(board, count, arguments)`, with which a kernel has all the
    jobs done. That gives the list of their outcomes, if they have any. An outcome may not be a view of an argument.
    """

    def typed(typing: Any, board: Any, count: Any, arguments: Any) -> Any:
        working, handing = typeof(work), typeof(hand_out)
        one = typing.resolve_function_type(working, (*arguments, JOB), {})
        whole = typing.resolve_function_type(handing, (board, *[types.int64] * 3), {})
        listed = types.none if one.return_type == types.none else types.List(one.return_type)

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            outcomes, slots = context.get_dummy_value(), cgutils.voidptr_t(None)
            if listed != types.none:
                room = ListInstance.allocate(context, builder, listed, values[1])
                room.size, outcomes, slots = values[1], room.value, room.data
            frame = cgutils.make_anonymous_struct(
                builder, [borrowed(context, builder, arguments, values[2]), values[1], slots]
            )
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


@functools.cache
def shared_board() -> Board:
    board = np.zeros(PRESENT + len(pool().helpers), np.int64)
    serve(board, 0)  # a helper that had to compile it would hold up the caller's own compiling
    return board


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=shared_board.cache_clear)


def crew(threads: int, pixels: int | None = None) -> Board:
    """The board for a kernel that may use so many threads. It calls back the helpers that have left.

    A kernel cannot do that, so they stay the longer, the more `pixels` its picture has.
    """
    if threads == 1 or (pixels is not None and pixels < LEAST_PIXELS):
        return ALONE
    board = shared_board()
    board[WANTED] = wanted = min(threads - 1, len(board) - PRESENT)
    board[STAY] = PATIENCE + (pixels or 0) // STAY_PIXELS
    for helper in range(wanted):
        if not board.item(PRESENT + helper):
            board[PRESENT + helper] = 1
            pool().stand_aside()
            pool().errands.put(functools.partial(serve, board, helper))
    return board
