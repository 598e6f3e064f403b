"""Compiled: the local polynomial at each query, and its derivatives by the bandwidths.

With design rows φ, weights k and M = Σ k·φ·φᵀ, point j has the lever φ_jᵀ·M⁻¹·φ(query). A change in its
weight moves the fit by lever · residual, which gives every gradient in one more pass over the points.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from sigsift import simd
from sigsift.gram import TILE
from sigsift.gram.lanes import minimum, total
from sigsift.jit import compiled, subroutine
from sigsift.regression.smoothing.cholesky import decompose, solve
from sigsift.regression.smoothing.weights import COLUMNS, Row, Shape, lane, put, weigh
from sigsift.simd import Array

BLOCK = 8  # tiles of design rows that stay in the first cache
SLOPES, SPREAD, GRADIENT = 1, 2, 4  # what is wanted besides the fit
# Columns of `Answers.facts`. GAIN is the fit's variance over that of y, and KEPT the share of y's variance
# that remains in `squares`; both need SPREAD. LOOSENESS is above GAIN, and 0 if no point is in reach.
LOOSENESS, LEVERAGE, GAIN, KEPT, FREEDOM = range(5)


class Design(NamedTuple):
    """A polynomial about the heaviest point. Its rows are 1, the offsets, their products, and then y."""

    terms: int
    products: Array  # the two rows that each product multiplies
    sources: Array  # (offsets + targets, 2): a row of the table, and the design row that it fills
    centre: Array
    units: Array
    block: Array  # (BLOCK, rows + 2, TILE)


class Queries(NamedTuple):
    points: Array
    sharpness: Array  # 1 / own bandwidth²
    own: Array  # each one's place among the stored points, or -1
    truth: Array
    shares: Array  # the gradient is that of Σ share · |fit - truth|² + per_leverage · Σ leverage
    cap: float
    per_leverage: float
    leave_out: bool
    wanted: int


class Answers(NamedTuple):
    fits: Array
    facts: Array
    slopes: Array  # (queries, targets, numeric columns)
    squares: Array  # Σ k · residual² / Σ k
    by_precision: Array  # (1, columns, TILE), to be added up
    by_point: Array  # (tiles, 2, TILE): by ln of each stored point's bandwidth, and of its weight


@subroutine
def _fill(design: Design, table: Array, tiles: Array) -> None:
    block = design.block
    for n in range(len(tiles)):
        for k in range(len(design.sources)):
            offset = lane(table, tiles[n], design.sources[k, 0]) - design.centre[k]
            put(block, n, design.sources[k, 1], offset * design.units[k])
        for k in range(len(design.products)):
            product = lane(block, n, design.products[k, 0]) * lane(block, n, design.products[k, 1])
            put(block, n, design.terms - len(design.products) + k, product)


@subroutine
def _moments(design: Design, table: Array, row: Row, count: int, rows: int, power: Any, out: Array) -> None:
    """The first `rows` rows of Σ k^power·φ·φᵀ, from the diagonal on."""
    block = design.block
    for a in range(rows):
        simd.clear(out[a])
    for start in range(0, count, BLOCK):
        tiles = row.tiles[start : min(start + BLOCK, count)]
        _fill(design, table, tiles)
        for a in range(rows):
            for b in range(a, block.shape[1] - 2, 3):
                first = second = third = simd.fill(0.0)
                for n in range(len(tiles)):
                    k = simd.load(row.weights, tiles[n] * TILE)
                    left = lane(block, n, a) * (k * k if power == 2 else k)
                    first = simd.add_product(first, left, lane(block, n, b))
                    second = simd.add_product(second, left, lane(block, n, b + 1))
                    third = simd.add_product(third, left, lane(block, n, b + 2))
                out[a, b] += total(first)
                out[a, b + 1] += total(second)
                out[a, b + 2] += total(third)


@subroutine
def _pull(
    shape: Shape, design: Design, table: Array, query: Array, row: Row, count: int,
    levers: Array, mix: Array, out: Answers, by_precision: bool,
) -> float:  # fmt: skip
    """Add Σ k · (levers·φ) · (mix·φ) · d ln k, by each precision or by each coordinate of the query.

    Return Σ (k · levers·φ)², which the moments could give only with cancellation.
    """
    gain, by_column, by_point = simd.fill(0.0), out.by_precision, out.by_point
    for start in range(0, count, BLOCK):
        tiles = row.tiles[start : min(start + BLOCK, count)]
        _fill(design, table, tiles)
        for n in range(len(tiles)):
            tile = tiles[n]
            lever = residual = widening = simd.fill(0.0)
            for a in range(len(levers)):
                lever = simd.add_scaled(lever, levers[a], lane(design.block, n, a))
            for a in range(len(mix)):
                residual = simd.add_scaled(residual, mix[a], lane(design.block, n, a))
            lever *= simd.load(row.weights, tile * TILE)
            pull, gain = lever * residual, simd.add_product(gain, lever, lever)
            for factor in range(row.steepness.shape[1]):
                steep = pull * lane(row.steepness, tile, factor)
                for c in range(factor * shape.group, (factor + 1) * shape.group):
                    gap = lane(table, tile, COLUMNS + c) - query[c]
                    change = steep * gap * gap if by_precision else steep * gap
                    put(by_column, 0, c, lane(by_column, 0, c) + change)
                    if len(by_point):
                        widening = simd.add_scaled(widening, shape.precisions[c], change)
            for c in range(shape.numeric, len(query)):
                steps = minimum(abs(lane(table, tile, COLUMNS + c) - query[c]), shape.caps[c])
                put(by_column, 0, c, simd.add_product(lane(by_column, 0, c), pull, steps))
            if len(by_point):
                put(by_point, tile, 0, lane(by_point, tile, 0) + widening)
                put(by_point, tile, 1, lane(by_point, tile, 1) + pull)
    return total(gain)


@subroutine
def _locate(shape: Shape, design: Design, point: Array, query: Array, sharpness: float, phi: Array) -> None:
    """Centre the design on a stored point, and find the query's design row."""
    phi[0] = 1.0
    for k in range(len(design.sources)):
        design.centre[k] = point[design.sources[k, 0]]
        if design.sources[k, 1] < design.terms:  # a precision of 0 takes the column out of the polynomial too
            precision = shape.precisions[k]
            design.units[k] = math.sqrt(max(precision * sharpness, 1.0)) if precision else 0.0
            phi[1 + k] = (query[k] - design.centre[k]) * design.units[k]
    for k in range(len(design.products)):
        phi[design.terms - len(design.products) + k] = phi[design.products[k, 0]] * phi[design.products[k, 1]]


@subroutine
def _slopes(design: Design, phi: Array, beta: Array, out: Array) -> None:
    for c in range(len(out)):
        out[c] = beta[1 + c] * design.units[c]
    for k in range(len(design.products)):
        a, b = design.products[k, 0], design.products[k, 1]
        coefficient = beta[design.terms - len(design.products) + k]
        out[a - 1] += coefficient * phi[b] * design.units[a - 1]
        out[b - 1] += coefficient * phi[a] * design.units[b - 1]


@subroutine
def _used(squared: Array, factor: Array, spare: Array) -> float:
    """How much of Σ k the polynomial uses up: the trace of M⁻¹ · Σ k²·φ·φᵀ."""
    used = 0.0
    for a in range(len(spare)):
        for b in range(len(spare)):
            spare[b] = squared[min(a, b), max(a, b)]
        solve(factor, spare)
        used += spare[a]
    return used


@compiled
def smooth(
    shape: Shape, design: Design, table: Array, boxes: Array, queries: Queries,
    out: Answers, row: Row, leaves: Row, work: Array,
) -> None:  # fmt: skip
    """Answer each query. One that no point reaches is left as it is. `work` is four square matrices."""
    terms, targets, wanted = design.terms, out.fits.shape[1], queries.wanted
    moments, factor, betas = work[0], work[1], work[2]
    phi, levers, mix = work[3, 0, :terms], work[3, 1, :terms], work[3, 2, : terms + targets]
    for i in range(len(queries.points)):
        query, own, sharpness, facts = queries.points[i], queries.own[i], queries.sharpness[i], out.facts[i]
        skip = own if queries.leave_out else -1
        count, heaviest = weigh(shape, table, boxes, query, sharpness, own, skip, row, leaves)
        if not count:
            continue
        _locate(shape, design, table[heaviest // TILE, :, heaviest % TILE], query, sharpness, phi)
        _moments(
            design, table, row, count, terms + targets if wanted & SPREAD else terms, np.intp(1), moments
        )
        decompose(moments, terms, factor)
        simd.copy(levers, phi)
        solve(factor, levers)
        own_weight = row.weights[own] if own >= 0 else 0.0
        looseness = simd.dot(levers, phi)
        facts[LOOSENESS], facts[LEVERAGE] = row.weights[heaviest] * looseness, own_weight * looseness
        for t in range(targets):
            beta, explained = betas[t, :terms], 0.0
            for a in range(terms):
                beta[a] = moments[a, terms + t]
            solve(factor, beta)
            out.fits[i, t] = design.centre[len(design.centre) - targets + t] + simd.dot(beta, phi)
            if wanted & SPREAD:
                for a in range(terms):
                    explained += beta[a] * moments[a, terms + t]
                out.squares[i, t] = max(moments[terms + t, terms + t] - explained, 0.0) / moments[0, 0]
            if wanted & SLOPES and terms > 1:
                _slopes(design, phi, beta, out.slopes[i, t])
        by_precision = wanted & GRADIENT > 0
        by_query = wanted & SLOPES > 0 and terms == 1  # the slope of degree 0 is that of its weights
        for chosen in range(targets if by_query else min(wanted & ~SLOPES, 1)):
            for a in range(len(mix)):
                mix[a] = -queries.per_leverage * own_weight * levers[a] if a < terms else 0.0
            for t in range(targets):
                gain = 1.0 * (t == chosen)
                if by_precision:
                    error = out.fits[i, t] - queries.truth[i, t]
                    gain = 2 * queries.shares[i] * error * (abs(error) < queries.cap)
                mix[terms + t] = gain
                for a in range(terms):
                    mix[a] -= gain * betas[t, a]
            facts[GAIN] = _pull(shape, design, table, query, row, count, levers, mix, out, by_precision)
            for c in range(shape.numeric if by_query else 0):
                out.slopes[i, chosen, c] = shape.precisions[c] * total(lane(out.by_precision, 0, c))
                put(out.by_precision, 0, c, simd.fill(0.0))
        if len(out.by_point) and own >= 0:
            out.by_point[own // TILE, 1, own % TILE] += queries.per_leverage * facts[LEVERAGE]
        if wanted & SPREAD:
            mass = moments[0, 0]
            _moments(design, table, row, count, terms, np.intp(2), moments)
            used = _used(moments, factor, phi)
            facts[KEPT], facts[FREEDOM] = 1 - used / mass, (mass - used) * mass / moments[0, 0]
