"""Cuts a kernel's work into jobs: by the data's size, so that results do not depend on the number of threads."""

import math
from typing import NamedTuple

from mmlvision.arrays import Indices
from mmlvision.casts import int64
from mmlvision.compiling import inlined, part, template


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


@inlined
def group_at(starts: Indices, member: int) -> int:
    """The first group that begins at a member or after it."""
    low, high = 0, len(starts) - 1
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if starts[middle] < member else (low, middle)
    return low


@part
def batch_of(starts: Indices, job: Job) -> range:
    """A job's groups, such as chains or shapes. Each job gets about as many of their members."""
    first, stop = share_of(starts[-1], job)
    return range(group_at(starts, first), group_at(starts, stop) if job.number + 1 < job.among else len(starts) - 1)
