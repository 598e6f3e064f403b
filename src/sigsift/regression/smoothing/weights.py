"""Compiled: which stored points matter to a query, and their kernel weights.

Points lie in tiles of shape (rows, TILE), in the order of a k-d tree's leaves. A weight is held as
height · e^-exponent, and the least exponent is subtracted, so that nothing underflows far from the data.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from sigsift import gram, simd
from sigsift.gram import TILE
from sigsift.gram.lanes import exp, greatest, if_positive, least, minimum
from sigsift.jit import inline, subroutine
from sigsift.simd import Array

PENALTY, SHARPNESS, COLUMNS = range(3)  # rows of a tile: -ln weight, 1 / own bandwidth², x and then y
NEVER = 1e300  # the exponent of a point that has no weight


class Shape(NamedTuple):
    spec: gram.Spec
    numeric: int  # how many columns are numeric
    group: int  # how many of them share one factor of the kernel: all, or one
    powers: Array  # empty for the plain kernel
    precisions: Array
    caps: Array  # the greatest gap between categories: 1 if they are unordered
    span: int  # tiles in a leaf
    cutoff: float  # weights below e^-cutoff of the greatest are dropped


class Row(NamedTuple):
    """One query's weights, each at its point's place."""

    weights: Array
    exponents: Array
    steepness: Array  # (tiles, factors, TILE)
    lowest: Array  # the least exponent in each tile
    tiles: Array  # those that matter
    probe: Array  # two vectors to show to a custom kernel


@inline
def lane(tiles: Array, tile: int, row: int) -> Any:
    return simd.load(tiles, (tile * tiles.shape[1] + row) * TILE)


@inline
def put(tiles: Array, tile: int, row: int, vector: Any) -> None:
    simd.store(tiles, (tile * tiles.shape[1] + row) * TILE, vector)


@inline
def _custom(spec: gram.Spec, s: Any, row: Row, at: int) -> tuple[Any, Any, Any]:
    """As `gram.profile`, by differences if spec[3] is 1. It borrows the tile's own place in the row."""
    simd.store(row.weights, at, math.sqrt(s))
    a, b = row.probe[0], row.probe[1]
    for j in range(at, at + TILE):
        r, height, rise = row.weights[j], 0.0, 0.0
        for side in range(-int(spec[3]), int(spec[3]) + 1):
            a[0] = r * (1 + 1e-5 * side)
            value = gram.custom(spec, a, 1, b)
            height, rise = height if side else value, rise + side * value
        row.weights[j] = height
        row.exponents[j] = -rise / (2e-5 * r * r * height) if r * r * height > 0 else 0.0
    return simd.load(row.weights, at), simd.fill(0.0), simd.load(row.exponents, at)


@inline
def _power(u: Any, power: float, spare: Array, at: int) -> Any:
    result = u
    if power == int(power):
        for _ in range(int(power) - 1):
            result *= u
        return result
    simd.store(spare, at, u)
    for j in range(at, at + TILE):
        spare[j] **= power
    return simd.load(spare, at)


@subroutine
def _weigh(
    shape: Shape, table: Array, query: Array, sharpness: float, skip: Any, row: Row, count: int
) -> float:
    """Fill the row for its first `count` tiles, and return their least exponent."""
    lowest = NEVER
    for n in range(count):
        tile = row.tiles[n]
        height, exponent = simd.fill(1.0), lane(table, tile, PENALTY)
        for c in range(shape.numeric, len(query)):
            steps = minimum(abs(lane(table, tile, COLUMNS + c) - query[c]), shape.caps[c])
            exponent += 0.5 * shape.precisions[c] * steps
        for factor in range(row.steepness.shape[1]):
            s = simd.fill(0.0)
            for c in range(factor * shape.group, (factor + 1) * shape.group):
                gap = lane(table, tile, COLUMNS + c) - query[c]
                s = simd.add_product(s, gap * shape.precisions[c], gap)
            chain = sharpness * lane(table, tile, SHARPNESS)
            s *= chain
            if len(shape.powers):
                u, total, rate = math.sqrt(s), simd.fill(0.0), simd.fill(0.0)
                for k in range(len(shape.powers)):
                    term = minimum(_power(u, shape.powers[k], row.weights, tile * TILE), 1e70)
                    total, rate = total + term, rate + shape.powers[k] * term
                chain, s = chain * if_positive(s, total * rate / s, 0.0), total * total
            if shape.spec[0] == gram.CUSTOM:
                part, cost, steepness = _custom(shape.spec, s, row, tile * TILE)
            else:
                part, cost, steepness = gram.profile(shape.spec, s)
            height, exponent = height * part, exponent + cost
            put(row.steepness, tile, factor, steepness * chain)
        simd.store(row.weights, tile * TILE, height)
        simd.store(row.exponents, tile * TILE, if_positive(height, exponent, NEVER))
        if skip // TILE == tile:
            row.weights[skip], row.exponents[skip] = 0.0, NEVER
        row.lowest[tile] = least(simd.load(row.exponents, tile * TILE))
        lowest = min(lowest, row.lowest[tile])
    return lowest


@subroutine
def weigh(
    shape: Shape,
    table: Array,
    boxes: Array,
    query: Array,
    sharpness: float,
    own: int,
    skip: int,
    row: Row,
    leaves: Row,
) -> tuple[int, int]:
    """Fill the row, and return how many tiles matter and where the heaviest point is.

    `boxes` holds the leaves' lower corners, their upper corners, and room for their points nearest to the
    query. No point in a leaf outweighs that one. `own` is the query's own place, if it is stored, or -1.
    """
    span, nearest = shape.span, boxes[2]
    n_leaves = (len(table) + span - 1) // span
    for tile in range(len(nearest)):
        for c in range(len(query)):
            above = minimum(query[c], lane(boxes[1], tile, COLUMNS + c))
            below = lane(boxes[0], tile, COLUMNS + c)
            put(nearest, tile, COLUMNS + c, if_positive(below - above, below, above))
    bound = _weigh(shape, nearest, query, sharpness, np.intp(-1), leaves, len(nearest))
    first = 0
    if own >= 0:
        first = own // TILE // span
    else:
        while first < n_leaves - 1 and leaves.exponents[first] != bound:
            first += 1
    lowest, count = NEVER, 0
    for is_first in range(1, -1, -1):  # the nearest leaf sets the bar for the others
        bar, count = min(lowest + shape.cutoff, 0.5 * NEVER), 0
        for leaf in range(first if is_first else 0, first + 1 if is_first else n_leaves):
            if leaf == first or leaves.exponents[leaf] <= bar:
                for tile in range(leaf * span, min((leaf + 1) * span, len(table))):
                    row.tiles[count] = tile
                    count += 1
        lowest = _weigh(shape, table, query, sharpness, skip, row, count)
    kept, heaviest, most = 0, 0, 0.0
    for n in range(count if lowest < 0.5 * NEVER else 0):
        tile = row.tiles[n]
        if row.lowest[tile] <= lowest + shape.cutoff or tile == own // TILE:
            at = tile * TILE
            weights = simd.load(row.weights, at) * exp(lowest - simd.load(row.exponents, at))
            simd.store(row.weights, at, weights)
            row.tiles[kept] = tile
            kept += 1
            peak = greatest(weights)
            if peak > most:
                heaviest, most = at, peak
    while most > 0 and row.weights[heaviest] != most:
        heaviest += 1
    return kept if most > 0 else 0, heaviest
