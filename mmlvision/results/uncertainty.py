"""Standard errors of least-squares fits. What the data leaves open gets an infinite error."""

import numpy as np

from mmlvision.arrays import Floats

SINGULAR = 1e-14  # an eigenvalue of a normal matrix with unit diagonal: below this it is rounding
INVOLVED = 1e-12  # squared share of a parameter in an open direction: below this it is rounding

# Zero over zero and zero times infinity both mean "unknown" here, which `roots` turns into infinity.
allowing_unknowns = np.errstate(divide="ignore", invalid="ignore", over="ignore")


def roots(variances: Floats) -> Floats:
    """Standard errors from variances, with infinity for the unknown."""
    return np.sqrt(np.where(variances >= 0, variances, np.inf))


def noise_variances(squares: Floats, masses: Floats, parameters: int) -> Floats:
    """The weighted sum of squared residuals over its degrees of freedom."""
    return np.divide(squares, masses - parameters, out=np.full(len(masses), np.inf), where=masses > parameters)


def inverse_diagonals(matrices: Floats, slopes: Floats | None = None) -> Floats:
    """The diagonal of each normal matrix's inverse; or the like for quantities with these slopes (k, q, p)."""
    diagonals = np.einsum("kii->ki", matrices)
    scales = np.sqrt(np.where(diagonals > 0, diagonals, 1.0))
    values, vectors = np.linalg.eigh(np.nan_to_num(matrices / scales[:, :, None] / scales[:, None, :]))
    vectors = vectors / scales[:, :, None]
    shares, fixed = (vectors if slopes is None else slopes @ vectors) ** 2, (values > SINGULAR)[:, None, :]
    inverses = (shares / np.where(fixed, values[:, None, :], np.inf)).sum(2)
    return np.where(((shares > INVOLVED * shares.sum(2, keepdims=True)) & ~fixed).any(2), np.inf, inverses)


@allowing_unknowns
def tilt_variances(noises: Floats, masses: Floats, spreads: Floats) -> Floats:
    """The variance of a flat's slope along an axis on which its points have the variance `spreads`.

    Noise is part of that spread but gives no leverage, so a blob as thick as it is long has no direction.
    """
    return noises * spreads / (masses * np.maximum(spreads - noises, 0) ** 2)
