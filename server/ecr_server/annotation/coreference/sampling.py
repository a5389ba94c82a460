"""What a random sample says of the population that it was drawn from."""

import numpy as np


def exact_interval(population: int, checked: int, cases: int) -> tuple[int, int]:
    """The exact 95% interval of the population's cases, from the hypergeometric distribution."""
    from scipy.special import gammaln

    def log_choices(of: np.ndarray | int, taken: np.ndarray | int) -> np.ndarray:
        return np.asarray(gammaln(np.add(of, 1)) - gammaln(np.add(taken, 1)) - gammaln(np.maximum(of - taken + 1, 0)))

    totals = np.arange(cases, population - checked + cases + 1)

    def chance(count: int) -> np.ndarray:
        ways = log_choices(totals, count) + log_choices(population - totals, checked - count)
        return np.asarray(np.exp(ways - log_choices(population, checked)))

    fewer = sum(map(chance, range(cases)), np.zeros(len(totals)))
    plausible = totals[(fewer + chance(cases) > 0.025) & (1 - fewer > 0.025)]
    return int(plausible[0]), int(plausible[-1])
