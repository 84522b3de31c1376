"""Prints the coefficients in dnn-runtime/src/math, lowest power first.

Each set minimises the worst relative error of its approximation. Needs numpy and scipy.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import erfcx

Array = NDArray[np.float64]
LN_2 = float(np.log(2))


def nodes(low: float, high: float) -> Array:
    """Chebyshev nodes, which crowd the ends as a polynomial's errors do."""
    angles = np.pi * (np.arange(2000) + 0.5) / 2000
    return low + (high - low) * (1 - np.cos(angles)) / 2


def minimax(name: str, basis: list[Array], target: Array, scale: Array) -> None:
    """Lawson's method: least squares, reweighted towards the worst points."""
    matrix, goal = np.stack(basis, axis=1) / scale[:, None], target / scale
    weights = np.ones_like(goal)
    for _ in range(300):
        root = np.sqrt(weights)
        fit = np.linalg.lstsq(matrix * root[:, None], goal * root)[0]
        errors = np.abs(matrix @ fit - goal)
        weights *= errors / (weights @ errors)
    numbers = ", ".join(str(np.float32(number)) for number in fit)
    print(f"{name}: [{numbers}], within {errors.max():.1e}")


def main() -> None:
    r = nodes(-0.501 * LN_2, 0.501 * LN_2)
    minimax("exp_m1", [r**k for k in range(2, 7)], np.expm1(r) - r, np.expm1(r))

    r = nodes(0, 0.501 * LN_2)
    minimax("sigmoid", [r**2, r**4], r / np.tanh(r / 2) - 2, 2 / r)

    r = nodes(0, 0.251 * LN_2)
    minimax("tanh", [r**3, r**5], np.tanh(r) - r, np.tanh(r))

    z = nodes(0, 1 / 3)
    doubled = 2 * np.arctanh(z)
    minimax("ln_ratio", [z**k for k in (3, 5, 7, 9)], doubled - 2 * z, doubled)

    # (1/2 + p1 a + ...) / (1 + q1 a + ...), multiplied out so that the fit is linear.
    a = nodes(0, 14)
    tail = erfcx(a / np.sqrt(2)) / 2
    basis = [a**k for k in range(1, 5)] + [-tail * a**k for k in range(1, 6)]
    minimax("gelu, p1..p4 and q1..q5", basis, tail - 0.5, tail * (1 + 0.4 * a) ** 5)


if __name__ == "__main__":
    main()
