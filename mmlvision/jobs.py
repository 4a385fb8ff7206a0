"""Cuts a kernel's work into jobs: by the data's size, so that results do not depend on the number of threads."""

import math
from typing import NamedTuple

from mmlvision.arrays import Indices
from mmlvision.casts import int64
from mmlvision.compiling import inlined, part, template
from mmlvision.ranking import first_from


class Job(NamedTuple):
    number: int
    among: int


@template
def jobs_for(size: int, least: int) -> int:
    """One job up to the `least` size that is worth sharing, and then an even number, which grows with its root."""
    return 2 * math.ceil(math.sqrt(size / least) / 2) if size > least else int64(1)


@inlined
def share_of(size: int, job: Job) -> tuple[int, int]:
    """Where a job's equal share begins and ends."""
    return size * job.number // job.among, size * (job.number + 1) // job.among


@part
def batch_of(starts: Indices, job: Job) -> range:
    """A job's groups, such as chains or shapes. Each job gets about as many of their members."""
    (first, stop), count = share_of(starts[-1], job), len(starts) - 1
    last = first_from(starts, stop, int64(0), count) if job.number + 1 < job.among else count
    return range(first_from(starts, first, int64(0), count), last)
