"""Pruning by wanted recall.

A question is worth asking if its chance of a yes, given the noes before it, is above a price. The ledger tracks how
many links each price would lose on this corpus, and so finds the highest price that keeps the wanted recall.
"""

from typing import NamedTuple

import numpy as np

from ecr_server.arrays import Doubles, Ints

PRICES = np.geomspace(1e-4, 0.95, 48)

_PRIOR_LINKS = 60.0  # how many of this corpus's links the training data counts for
_MEMORY_LINKS = 200.0  # older targets fade, since the probabilities sharpen as the ranker adapts
_REPAYMENT_MISSES = 15.0  # a surplus or a debt is worked off slowly, since a price that swings wastes questions


def worth_asking(chances: Doubles, prices: Doubles) -> Ints:
    """For each price, the number of candidates that gives the most expected links less the price of the questions."""
    reached = 1 - np.cumsum(chances) + chances
    gains = np.zeros((len(prices), len(chances) + 1))
    gains[:, 1:] = np.cumsum(chances) - prices[:, None] * np.cumsum(reached)
    counts: Ints = gains.argmax(axis=1)
    return counts


def expected_misses(chances: Doubles) -> Doubles:
    """For each of PRICES, the chance that the target's event is known but not asked about."""
    unasked: Doubles = np.append(np.cumsum(chances[::-1])[::-1], 0)[worth_asking(chances, PRICES)]
    return unasked


class Ledger(NamedTuple):
    misses: Doubles  # expected at each of PRICES, over the recent targets
    links: float  # expected, over the same targets
    found: float = 0.0
    missed: float = 0.0  # expected, given the answers

    @classmethod
    def opening(cls, miss_rates: Doubles) -> "Ledger":
        return cls(miss_rates * _PRIOR_LINKS, _PRIOR_LINKS)

    def after(self, chances: Doubles, rejected: Ints, accepted: bool) -> "Ledger":
        links, refused = float(chances.sum()), float(chances[rejected].sum())
        missed = 0.0 if accepted else max(links - refused, 0) / max(1 - refused, 1e-9)
        kept = 1 - links / _MEMORY_LINKS
        misses = self.misses * kept + expected_misses(chances)
        return Ledger(misses, self.links * kept + links, self.found + accepted, self.missed + min(missed, 1))

    def questions(self, chances: Doubles, recall: float) -> int:
        """How many of these candidates, best first, to ask about."""
        if recall == 1:
            return len(chances)
        allowed = 1 - recall
        surplus = allowed * (self.found + self.missed) - self.missed
        rate = allowed * min(max(1 + surplus / _REPAYMENT_MISSES, 1 / 3), 2)
        price = np.exp(np.interp([rate * self.links], self.misses, np.log(PRICES)))
        return int(worth_asking(chances, price)[0])
