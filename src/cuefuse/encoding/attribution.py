"""Attributing the values of a Fisher vector or VLAD to its descriptors.

Before normalisation a value is a sum of parts, u = sum c, one for each descriptor of its word. In
proportion, a descriptor would get c / u of the value's attribution. But power normalisation lifts
values whose parts nearly cancel, and there c / u has no bound. So the share is

    (c u + m sum c^2) / (u^2 + sum c^2),

where m is the descriptor's share of the word's weight. This sums to 1 too, nears c / u where many
parts agree, turns into m where they cancel, and never exceeds 1.5 in size.
"""

from typing import NamedTuple

import numpy as np

from cuefuse._native.simd import compiled


class Assignments(NamedTuple):
    """Pairs of a point and a word, with the weight of each."""

    points: np.ndarray
    words: np.ndarray
    weights: np.ndarray


def residual_attributions(
    points: np.ndarray,
    assignments: Assignments,
    centres: np.ndarray,
    deviations: np.ndarray,
    regions: np.ndarray,
    attribution: np.ndarray,
) -> np.ndarray:
    """Return each point's part of the (regions, orders, words, values) `attribution`.

    With z = (point - centre) / deviation, the parts are weight x z, and in a second order
    weight x (z^2 - 1). `regions` is (divisions, points).
    """
    arrays = (np.ascontiguousarray(a, np.float32) for a in (points, centres, 1 / deviations))
    given = (*arrays, *assignments, np.ascontiguousarray(regions))
    sums, squares = np.zeros((2, *attribution.shape), np.float32)
    mass = np.zeros((len(attribution), len(centres)))
    _add_parts(*given, sums, squares, mass)
    sums, squares = sums.astype(float), squares.astype(float)
    rates = attribution * sums / np.maximum(sums**2 + squares, 1e-60)
    evenly = (attribution - rates * sums).sum(axis=(1, 3)) / np.where(mass, mass, 1)
    return _weigh_parts(*given, rates.astype(np.float32), evenly)


@compiled
def _add_parts(
    points: np.ndarray,
    centres: np.ndarray,
    scales: np.ndarray,
    rows: np.ndarray,
    words: np.ndarray,
    weights: np.ndarray,
    regions: np.ndarray,
    sums: np.ndarray,
    squares: np.ndarray,
    mass: np.ndarray,
) -> None:
    for pair in range(len(rows)):
        word, weight = words[pair], weights[pair]
        x, centre, scale = points[rows[pair]], centres[word], scales[word]
        for division in range(len(regions)):
            region = regions[division, rows[pair]]
            mass[region, word] += weight
            for order in range(sums.shape[1]):
                total, square = sums[region, order, word], squares[region, order, word]
                for value in range(len(x)):
                    z = (x[value] - centre[value]) * scale[value]
                    part = weight * (z * z - np.float32(1) if order else z)
                    total[value] += part
                    square[value] += part * part


@compiled
def _weigh_parts(
    points: np.ndarray,
    centres: np.ndarray,
    scales: np.ndarray,
    rows: np.ndarray,
    words: np.ndarray,
    weights: np.ndarray,
    regions: np.ndarray,
    rates: np.ndarray,
    evenly: np.ndarray,
) -> np.ndarray:
    attributions = np.zeros(len(points))
    for pair in range(len(rows)):
        word = words[pair]
        x, centre, scale = points[rows[pair]], centres[word], scales[word]
        for division in range(len(regions)):
            region, total = regions[division, rows[pair]], np.float32(0)
            for order in range(rates.shape[1]):
                rate = rates[region, order, word]
                for value in range(len(x)):
                    z = (x[value] - centre[value]) * scale[value]
                    total += rate[value] * (z * z - np.float32(1) if order else z)
            attributions[rows[pair]] += weights[pair] * (total + evenly[region, word])
    return attributions
