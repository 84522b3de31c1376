"""Prints the coefficients in dnn-runtime/src/math, lowest power first.

Each set minimises the worst relative error of its approximation. Needs numpy and scipy.
"""

from collections.abc import Iterable
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray
from scipy.special import erf, erfc, erfcx

Array = NDArray[np.float64]
LN_2 = float(np.log(2))


def nodes(low: float, high: float) -> Array:
    """Chebyshev nodes, which crowd the ends as a polynomial's errors do."""
    angles = np.pi * (np.arange(2000) + 0.5) / 2000
    return low + (high - low) * (1 - np.cos(angles)) / 2


def listed(numbers: Iterable[float]) -> str:
    return f"[{', '.join(str(np.float32(number)) for number in numbers)}]"


def minimax(name: str, basis: list[Array], target: Array, scale: Array) -> None:
    """Lawson's method: least squares, reweighted towards the worst points."""
    matrix, goal = np.stack(basis, axis=1) / scale[:, None], target / scale
    weights = np.ones_like(goal)
    for _ in range(300):
        root = np.sqrt(weights)
        fit = np.linalg.lstsq(matrix * root[:, None], goal * root)[0]
        errors = np.abs(matrix @ fit - goal)
        weights *= errors / (weights @ errors)
    print(f"{name}: {listed(fit)}, within {errors.max():.1e}")


def precise_pi() -> Fraction:
    """To more than 300 bits, by Machin's formula."""

    def arctan(x: Fraction) -> Fraction:
        return sum((x * (-x * x) ** k / (2 * k + 1) for k in range(70)), Fraction())

    return 16 * arctan(Fraction(1, 5)) - 4 * arctan(Fraction(1, 239))


def parts(name: str, value: Fraction, widths: list[int]) -> None:
    """Positive numbers, of so many significant bits each, that add up to nearly `value`."""
    numbers = []
    for width in widths:
        unit = Fraction(2) ** (int(np.frexp(float(value))[1]) - width)
        part = value // unit * unit
        numbers.append(float(part))
        value -= part
    print(f"{name}: {listed(numbers)}, within {float(value):.1e}")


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

    # An error in the logarithm of erfc reaches erf in proportion to erfc.
    a = nodes(0, 4)
    minimax("erf", [a**k for k in range(1, 9)], np.log(erfc(a)), erf(a) / erfc(a))

    a = nodes(0, 9.5)
    tail = erfcx(a)
    basis = [a**k for k in range(1, 5)] + [-tail * a**k for k in range(1, 6)]
    minimax("erfc, p1..p4 and q1..q5", basis, tail - 1, tail * (1 + 0.56 * a) ** 5)

    w = nodes(0, 0.344)
    ln = 2 * np.arctanh(w / 2)
    minimax("pow", [w**k for k in (3, 5, 7)], ln - w, ln)

    # Rounding errors in x / pi take the remainder a little past a quarter turn.
    r = nodes(0, 0.535 * np.pi)
    minimax("sin", [r**k for k in (3, 5, 7, 9)], np.sin(r) - r, np.sin(r))

    t = nodes(0, 1)
    minimax("atan", [t**k for k in range(3, 19, 2)], np.arctan(t) - t, np.arctan(t))

    pi = precise_pi()
    parts("pi, fused", pi, [24, 24, 24])
    parts("pi, not fused", pi, [12, 12, 12, 24])
    print(f"2^232 / pi: {2**232 // pi:#_x}")
    print(f"2^61 * pi: {int(2**61 * pi):#_x}")


if __name__ == "__main__":
    main()
