"""The pool of threads."""

import math
import os
import threading

import pytest

from mmlvision import threads
from mmlvision.threads import cached_property, share


def test_outcomes_keep_their_order_when_jobs_share_again():
    sums = share(lambda stop: sum(share(abs, range(stop), 4)), range(40), 4)
    assert sums == [stop * (stop - 1) // 2 for stop in range(40)]


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity") or threads.cores() < 2, reason="needs cores to choose from")
def test_helpers_keep_off_one_core_and_leave_the_caller_free():
    allowed = os.sched_getaffinity(0)
    share(abs, range(4), 2)
    assert os.sched_getaffinity(0) == allowed
    for helper in threads.pool().helpers:
        assert os.sched_getaffinity(helper.native_id) == allowed - {threads.pool().avoided} != allowed


def test_an_error_on_a_helper_reaches_the_caller_and_the_pool_goes_on():
    caller, both = threading.current_thread(), threading.Barrier(2, timeout=30)

    def fail_on_the_helper(_):
        both.wait()
        if threading.current_thread() is not caller:
            raise KeyError("helper")

    for _ in range(2):
        with pytest.raises(KeyError, match="helper"):
            share(fail_on_the_helper, [0, 1], 2)


@pytest.mark.parametrize(
    ("groups", "files", "quota"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 1.5),
        ("0::/", {"cpu.max": "max 100000"}, math.inf),
        ("0::/a/b", {"a/cpu.max": "200000 100000", "a/b/cpu.max": "800000 100000", "c/cpu.max": "1 100000"}, 2),
        ("4:cpuset:/x\n3:cpu,cpuacct:/host/box", {"cpu/cpu.cfs_quota_us": "50", "cpu/cpu.cfs_period_us": "100"}, 0.5),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, math.inf),
        (None, {}, math.inf),
    ],
)
def test_cores_are_counted_within_the_quota(tmp_path, monkeypatch, groups, files, quota):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": groups} if groups else {}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert threads.cpu_quota(tmp_path) == quota
    monkeypatch.setattr(threads, "cpu_quota", lambda: quota)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    assert threads.thread_count(None) == {0.5: 1, 1.5: 2, 2: 2, math.inf: 64}[quota]


def test_two_objects_work_out_a_cached_property_at_once():
    both = threading.Barrier(2, timeout=30)

    class Measured:
        @cached_property
        def place(self):
            return both.wait()

    objects = [Measured(), Measured()]
    assert sorted(share(lambda each: each.place, objects, 2)) == sorted(each.place for each in objects) == [0, 1]
