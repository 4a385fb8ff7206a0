"""Results as columns, text, HTML and JSON."""

from mmlvision.arrays import Floats


def by_axis(pattern: str, vectors: Floats) -> dict[str, Floats]:
    """One column per coordinate, named x, y, z, or x0, x1, ... past three dimensions."""
    dimensions = vectors.shape[1]
    axes = "xyz"[:dimensions] if dimensions <= 3 else [f"x{axis}_" for axis in range(dimensions)]
    return {
        pattern.format(axis).replace("__", "_").rstrip("_"): column
        for axis, column in zip(axes, vectors.T, strict=True)
    }
