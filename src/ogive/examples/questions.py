"""Arithmetic questions for the example bank. The harder an item, the larger its numbers."""

from collections.abc import Callable
from fractions import Fraction

import numpy as np

Made = tuple[str, list[str]]
"""A stem, and candidate options with the right one first."""


def _arithmetic(draw: Callable[[int, int], int], level: int) -> Made:
    a, b, c = draw(12, 30 * (level + 1)), draw(3, 6 + 3 * level), draw(2, 9)
    stem, right, slip = [
        (f"{a} + {b * c}", a + b * c, a + b * c - 10),
        (f"{a + b * c} - {b * c}", a, a + 10),
        (rf"{a} \times {c}", a * c, a * c - a),
        (rf"{a * b} \div {b}", a, a + b),
        (rf"{a} + {b} \times {c}", a + b * c, (a + b) * c),
    ][level]
    return f"What is ${stem}$?", [str(value) for value in (right, slip, right + 1, right - 2, right + 9)]


def _fractions(draw: Callable[[int, int], int], level: int) -> Made:
    low = draw(2, 4 + level)
    a, b = Fraction(draw(1, low - 1), low), Fraction(1, low + draw(1, 4))

    def tex(value: Fraction) -> str:
        return rf"\frac{{{value.numerator}}}{{{value.denominator}}}" if value.denominator > 1 else str(value)

    if level < 2:
        whole = a.denominator * draw(4, 12 + 10 * level)
        return f"What is ${tex(a)}$ of {whole}?", [str(a * whole + gap) for gap in (0, a.denominator, -1, 3, 7, 2)]
    sign, right = [("+", a + b), ("-", a - b), (r"\div", a / b)][level - 2]
    wrong = Fraction(a.numerator + 1, a.denominator + b.denominator), a * b, right + b, right + a, right + 1
    return f"What is ${tex(a)} {sign} {tex(b)}$?", [f"${tex(value)}$" for value in (right, *wrong)]


def _percentages(draw: Callable[[int, int], int], level: int) -> Made:
    rate, whole = (10 * draw(1, 5) if level < 2 else 5 * draw(1, 9)), 20 * draw(2, 14 + 8 * level)
    part = rate * whole // 100
    if level < 3:
        stem, values = f"What is {rate}% of {whole}?", (part, whole - part, 2 * part, part + 10)
    elif level == 3:
        stem, values = (
            f"A price of {whole} rises by {rate}%. What is the new price?",
            (whole + part, whole + rate, part, whole - part),
        )
    else:
        stem = f"After a **fall** of {rate}%, a price is {whole - part}. What was it before?"
        values = whole, (whole - part) * (100 + rate) // 100, whole - part + rate, whole + part
    return stem, [str(value) for value in (*values, values[0] + 4, values[0] + 15, values[0] - 1)]


MAKERS = {"arithmetic": _arithmetic, "fractions": _fractions, "percentages": _percentages}


def question(subscale: str, difficulty: float, key: int, random: np.random.Generator) -> tuple[str, list[str]]:
    """A stem and four different options, with the right one at the place `key`."""
    level = int(np.clip(difficulty * 1.2 + 3, 0, 4))
    stem, candidates = MAKERS[subscale](lambda low, high: int(random.integers(low, high + 1)), level)
    right, *wrong = list(dict.fromkeys(candidates))[:4]
    return stem, [*wrong[:key], right, *wrong[key:]]
