"""Unrolls and reads the strips along many guesses, in batches that threads share."""

import numpy as np

from mmlvision.arrays import Indices, Mixed
from mmlvision.compiling import kernel, step
from mmlvision.crew import Board, spread
from mmlvision.jobs import Job, batch_of, jobs_for
from mmlvision.measuring.calipers import Readings, Wishes, read_strips
from mmlvision.measuring.strips import Guesses, sectors_of, unroll

JOB_SECTORS = 500  # whose reading is worth sharing


@spread
@step
def read_batch(pixels: Mixed, mix: tuple, guesses: Guesses, wishes: Wishes, starts: Indices, job: Job) -> Readings:
    some = batch_of(starts, job)
    own = Guesses(guesses.rows[some.start : some.stop], guesses.harmonics, guesses.step, guesses.reach)
    return read_strips(unroll(pixels, mix, own), own, wishes)


@kernel
def read_batches(board: Board, pixels: Mixed, mix: tuple, guesses: Guesses, wishes: Wishes) -> list[Readings]:
    starts = np.zeros(len(guesses.rows) + 1, np.int64)
    for index in range(len(guesses.rows)):
        starts[index + 1] = starts[index] + sectors_of(guesses.rows[index], guesses.harmonics)
    return read_batch(board, jobs_for(starts[-1], JOB_SECTORS), (pixels, mix, guesses, wishes, starts))
