"""Timing, memory and tables for every benchmark."""

import time
import tracemalloc


def fastest(job, tries=3):
    """The job's result, and its shortest time in seconds: that leaves out compilation and the machine's hiccups."""
    laps = []
    for _ in range(tries):
        start = time.perf_counter()
        result = job()
        laps.append(time.perf_counter() - start)
    return result, min(laps)


def peak_memory(job):
    """The most bytes that the job holds at once in NumPy, OpenCV and Numba arrays."""
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def table(title, rows):
    """Prints a list of dictionaries as a Markdown table."""

    def cell(value):
        if isinstance(value, float):
            return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
        return str(value)

    lines = [list(rows[0]), ["---"] * len(rows[0]), *([cell(value) for value in row.values()] for row in rows)]
    print(f"\n### {title}\n", *(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)
