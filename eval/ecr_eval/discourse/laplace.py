"""The Laplace approximation to a cumulative logit mixed model's likelihood, with its exact gradient.

The model is logit P(y <= j) = threshold_j - x'beta - z'Lu[group] - sd * v[item], with u and v standard normal.
The items are eliminated first. What remains splits into sets of groups that share items, such as teams,
and each set is one small dense matrix. So the cost grows linearly with the number of items and of teams.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.special import expit, log_expit

Doubles = NDArray[np.float64]
Ints = NDArray[np.intp]

_TOLERANCE = 1e-9
_MOST_NEWTON_STEPS = 100


class Parameters(NamedTuple):
    thresholds: Doubles
    beta: Doubles
    factor: Doubles  # L: the Cholesky factor of the groups' covariance
    item_sd: float


class _Curvature(NamedTuple):
    """The negative Hessian in the random effects, factorised."""

    items: Doubles  # its diagonal for the items
    coupling: csr_array  # [item, effect], divided by that diagonal
    inverse: csr_array  # of the Schur complement
    log_determinant: float

    def solve(self, for_items: Doubles, for_groups: Doubles) -> tuple[Doubles, Doubles]:
        groups = self.inverse @ (for_groups - self.coupling.T @ for_items)
        return for_items / self.items - self.coupling @ groups, groups


class Likelihood:
    def __init__(self, y: Ints, x: Doubles, z: Doubles, group: Ints, item: Ints) -> None:
        """y, group and item are numbered from 0, without gaps."""
        self._y, self._x, self._z, self._item = y, x, z, item
        terms, groups, self._items = z.shape[1], int(group.max()) + 1, int(item.max()) + 1
        links = csr_array((np.ones(len(y)), (group, groups + item)), shape=(groups + self._items,) * 2)
        team = connected_components(links, directed=False)[1][:groups]
        sizes = np.bincount(team)
        # Numbered so, each team's effects are adjacent, and the teams of one size are too.
        order = np.lexsort((team, sizes[team]))
        self._effects = np.argsort(order)[group][:, None] * terms + np.arange(terms)
        self._width = np.repeat(sizes[team][order] * terms, terms)  # of each effect's block
        self._size = len(self._width)
        in_order = np.repeat(team[order], terms)
        starts = np.flatnonzero(np.diff(in_order, prepend=-1))
        self._first = np.repeat(starts, np.diff(starts, append=self._size))
        self._row_starts = np.concatenate([[0], np.cumsum(self._width)])
        self._columns = np.arange(self._row_starts[-1]) - np.repeat(self._row_starts[:-1] - self._first, self._width)
        self._own_cells = self._cells(self._effects[:, :, None], self._effects[:, None, :])
        self._modes = np.zeros(self._items), np.zeros(self._size)  # each search starts at the last one's end

    def __call__(self, parameters: Parameters) -> tuple[float, Parameters]:
        """The log-likelihood and its gradient."""
        thresholds, beta, factor, sd = parameters
        loadings = self._z @ factor
        cuts, fixed = np.concatenate([[-np.inf], thresholds, [np.inf]]), self._x @ beta
        upper, lower = cuts[self._y + 1] - fixed, cuts[self._y] - fixed

        def effect_on_rows(items: Doubles, groups: Doubles) -> Doubles:
            return np.asarray(sd * items[self._item] + (loadings * groups[self._effects]).sum(axis=1))

        def gathered(by_row: Doubles) -> tuple[Doubles, Doubles]:
            for_groups = np.bincount(self._effects.ravel(), (loadings * by_row[:, None]).ravel(), self._size)
            return np.asarray(sd * np.bincount(self._item, by_row)), np.asarray(for_groups)

        def penalised(items: Doubles, groups: Doubles) -> float:
            shift = effect_on_rows(items, groups)
            return float(
                (log_expit(upper - shift) + log_expit(shift - lower)).sum() - (items @ items + groups @ groups) / 2
            )

        items, groups = self._modes
        for _ in range(_MOST_NEWTON_STEPS):
            shift = effect_on_rows(items, groups)
            above, below = expit(upper - shift), expit(lower - shift)
            slope, densities = above + below - 1, (above * (1 - above), below * (1 - below))
            weights = densities[0] + densities[1]
            curvature = self._curvature(weights, loadings, sd)
            for_items, for_groups = gathered(slope)
            step = curvature.solve(for_items - items, for_groups - groups)
            if max(np.abs(part).max() for part in step) < _TOLERANCE:
                break
            share, before = 1.0, penalised(items, groups)
            while share > 1e-6 and penalised(items + share * step[0], groups + share * step[1]) < before - 1e-9:
                share /= 2
            items, groups = items + share * step[0], groups + share * step[1]
        self._modes = items, groups
        # F(a) - F(b) = F(a) F(-b) (1 - exp(b - a)) for the logistic F; the last factor is free of the effects.
        gaps = -np.expm1(lower - upper)
        value = penalised(items, groups) + float(np.log(gaps).sum()) - curvature.log_determinant / 2

        # The gradient also passes through the determinant, directly and by way of the modes.
        of_item, of_group = self._inverse_times_rows(curvature, loadings, sd)
        leverage = sd * of_item + (loadings * of_group).sum(axis=1)
        bends = densities[0] * (1 - 2 * above), densities[1] * (1 - 2 * below)
        push = leverage * (bends[0] + bends[1]) / 2
        moved_items, moved_groups = curvature.solve(*gathered(push))
        moved = effect_on_rows(moved_items, moved_groups)
        by_shift = slope + push - moved * weights
        by_upper = 1 / gaps - above - leverage * bends[0] / 2 + moved * densities[0]
        by_lower = 1 - 1 / gaps - below - leverage * bends[1] / 2 + moved * densities[1]
        by_cut = np.bincount(self._y + 1, by_upper, len(cuts)) + np.bincount(self._y, by_lower, len(cuts))
        by_loading = (
            by_shift[:, None] * groups[self._effects] + slope[:, None] * moved_groups[self._effects]
        ) - weights[:, None] * of_group
        by_sd = by_shift @ items[self._item] + slope @ moved_items[self._item] - weights @ of_item
        return value, Parameters(
            by_cut[1:-1].astype(np.float64), by_shift @ self._x, self._z.T @ by_loading, float(by_sd)
        )

    def _cells(self, rows: Ints, columns: Ints) -> Ints:
        """Where cells of the block-diagonal matrix lie in its flat values."""
        return np.asarray(self._row_starts[rows] + columns - self._first[rows])

    def _curvature(self, weights: Doubles, loadings: Doubles, sd: float) -> _Curvature:
        weighted = loadings * weights[:, None]
        products = weighted[:, :, None] * loadings[:, None, :]
        values = np.bincount(self._own_cells.ravel(), products.ravel(), self._row_starts[-1]).astype(np.float64)
        values[self._cells(np.arange(self._size), np.arange(self._size))] += 1
        items = 1 + sd**2 * np.bincount(self._item, weights)
        cells = np.repeat(self._item, loadings.shape[1]), self._effects.ravel()
        shape = self._items, self._size
        coupling = csr_array(((sd * weighted / items[self._item, None]).ravel(), cells), shape=shape)
        if sd:
            shared = (coupling.T @ (coupling * items[:, None])).tocoo()
            values[self._cells(shared.row.astype(np.intp), shared.col.astype(np.intp))] -= shared.data
        log_determinant = float(np.log(items).sum())
        for width in np.unique(self._width):
            first, last = np.flatnonzero(self._width == width)[[0, -1]]
            blocks = values[self._row_starts[first] : self._row_starts[last + 1]].reshape(-1, width, width)
            log_determinant += float(np.linalg.slogdet(blocks)[1].sum())
            blocks[:] = np.linalg.inv(blocks)
        inverse = csr_array((values, self._columns, self._row_starts), shape=(self._size, self._size))
        return _Curvature(items, coupling, inverse, log_determinant)

    def _inverse_times_rows(self, curvature: _Curvature, loadings: Doubles, sd: float) -> tuple[Doubles, Doubles]:
        """For each row, the inverse Hessian times the row's loadings, read at its own item and its own group."""
        across = curvature.coupling @ curvature.inverse
        item_variance = 1 / curvature.items + (across * curvature.coupling).sum(axis=1)
        cells = np.repeat(self._item, loadings.shape[1]), self._effects.ravel()
        covariance = -np.asarray(across[cells]).reshape(loadings.shape)
        within = (curvature.inverse.data[self._own_cells] * loadings[:, None, :]).sum(axis=2)
        return sd * item_variance[self._item] + (covariance * loadings).sum(axis=1), within + sd * covariance
