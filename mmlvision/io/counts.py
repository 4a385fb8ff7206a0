"""The limits on a point file, and the check that it holds the points that it promises."""

MAX_POINTS = 500_000_000  # 12 GB of coordinates; a dense laser scan or survey tile has up to some 300 million
MAX_TEXT_BYTES = 40_000_000_000  # text has no count in a header, so its size stands in: 80 bytes a point


def check_count(count: int) -> None:
    if count > MAX_POINTS:
        raise ValueError(f"the file has {count:,} points, and the limit is {MAX_POINTS:,}")


def check_complete(found: int, promised: int) -> None:
    if found < promised:
        raise ValueError(f"the file is cut short: its header promises {promised:,} points, and it holds {found:,}")
