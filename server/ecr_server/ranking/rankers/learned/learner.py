"""`learned` on a run of targets, in all states of the annotation at once."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ecr_server.inference.arrays import Floats, Ints
from ecr_server.ranking.pools import Pool
from ecr_server.ranking.rankers.base import Belief, Learner, Query, Scored
from ecr_server.ranking.rankers.learned import kinds, second_opinion
from ecr_server.ranking.rankers.learned.adaptation import AdaptationState, Evidence, chances_of, correction_features
from ecr_server.ranking.rankers.learned.cluster_features import Candidates, ScoredPairs, candidates_of
from ecr_server.ranking.rankers.learned.kinds import Kinds, sketches
from ecr_server.ranking.rankers.learned.model import Model
from ecr_server.ranking.rankers.learned.pair_features import PairFeatures
from ecr_server.ranking.rankers.learned.second_opinion import Opinions
from ecr_server.ranking.rankers.learned.state_codec import StateCodec
from ecr_server.ranking.recall import RecallController

_TARGETS_AHEAD = 64  # whose pairs are scored together
_SAMPLED_PER_TARGET = 3
_NO_SAMPLE = np.zeros((0, kinds.SKETCH_SIZE), np.float32)


class _Neighbours:
    """The trigger sketches of a neighbourhood, and where they stand among the kinds."""

    def __init__(self, features: PairFeatures, mentions: Ints) -> None:
        self._table = features.profile.vectors["trigger"]
        self._mentions = mentions
        self._positions: dict[Kinds, Floats] = {}

    def positions(self, among: Kinds) -> Floats:
        if among not in self._positions:
            self._positions[among] = among.positions(sketches(self._table.unit_vectors(self._mentions)))
        return self._positions[among]

    def sample(self, target: int) -> Floats:
        """The sketches of the target and of a few mentions spread over the neighbourhood."""
        spread = np.linspace(0, len(self._mentions) - 1, _SAMPLED_PER_TARGET + 2)[1:-1].astype(np.intp)
        chosen = np.concatenate([[target], self._mentions[(spread + target) % len(self._mentions)]])
        return sketches(self._table.unit_vectors(chosen))


class _Ranking(NamedTuple):
    """The latest one. Its arrays are [state, place]."""

    target: int
    pairs: ScoredPairs
    neighbours: _Neighbours
    candidates: Candidates
    row_logits: Floats  # for each row of the candidates
    opinion_changes: Floats  # how much of them is the second opinion's
    logits: Floats


class LearnedLearner(Learner):
    def __init__(
        self,
        model: Model,
        codec: StateCodec,
        features_of: Callable[[Pool], PairFeatures],
        opinions: Opinions | None,
        queries: Sequence[Query],
    ) -> None:
        self._opinions = opinions
        self._model = model
        self._codec = codec
        self._features_of = features_of
        self._ahead = self._pairs_ahead(queries)
        adaptations, states = queries[0].adaptations, len(queries[0].clusters)
        self._state = AdaptationState.joined(list(map(codec.read, adaptations))) if adaptations else None
        self._controller = self._state.controller if self._state else RecallController.stacked([codec.opening] * states)
        self._corrects = np.array([not adaptation.recall_only for adaptation in adaptations], bool)
        self._any_corrects = bool(self._corrects.any())

    def score(self, query: Query) -> tuple[Scored, RecallController]:
        pairs, neighbours = next(self._ahead) or self._pairs_in_large_pool(query)
        candidates = candidates_of(pairs, query.target, query.clusters, self._model.clusters.inputs)
        row_logits = self._model.clusters(candidates.features)
        changes = self._opinion_changes(query, candidates, row_logits)
        logits = candidates.by_state(row_logits := row_logits + changes, -np.inf)
        self._ranking = _Ranking(query.target, pairs, neighbours, candidates, row_logits, changes, logits)
        self._features: Floats | None = None
        if self._state and self._any_corrects:
            self._features = self._correction_features(self._state)
            self._chances = self._state.chances(logits, self._features)
            if not self._corrects.all():
                self._chances = np.where(self._corrects[:, None], self._chances, chances_of(logits))
        else:
            self._chances = chances_of(logits)
        scores = np.full(candidates.labels.shape, -np.inf, np.float32)
        scores[candidates.state, candidates.column] = self._chances[candidates.state, candidates.place]
        return Scored(candidates.mentions, scores), self._controller

    def learn(self, noes: Ints, accepted: NDArray[np.bool_]) -> None:
        if self._state:
            evidence = self._evidence(self._state)
            past = np.arange(evidence.logits.shape[1]) - noes[:, None]
            self._state = self._state.after(evidence, past < 0, (past == 0) & accepted[:, None], self._corrects)
            self._controller = self._state.controller

    def beliefs(self) -> list[Belief]:
        new_events = enumerate((1 - self._chances.sum(axis=1)).tolist())
        beliefs = [Belief(new_event, self._controller.of_state(state)) for state, new_event in new_events]
        if not self._state:
            return beliefs
        if self._features is None:
            self._features = self._correction_features(self._state)
        evidence = self._evidence(self._state)
        return [
            belief._replace(
                state=self._codec.write_state(self._state, state),
                evidence=self._codec.write_evidence(evidence, state, self._state.kinds[state].settled),
                tally=belief.controller.tally(),
            )
            for state, belief in enumerate(beliefs)
        ]

    def _opinion_changes(self, query: Query, candidates: Candidates, logits: Floats) -> Floats:
        if not self._opinions or self._model.opinion_weights is None:
            return np.zeros_like(logits)
        asked = second_opinion.in_doubt(candidates, logits)
        opinions = second_opinion.ask(self._opinions, query.pool, query.target, candidates, asked)
        return second_opinion.terms(logits, asked, opinions) @ self._model.opinion_weights

    def _pairs_ahead(self, queries: Sequence[Query]) -> Iterator[tuple[ScoredPairs, _Neighbours] | None]:
        """For each query in turn. None in a large pool, where the pairs depend on the answers until then."""
        for start in range(0, len(queries), _TARGETS_AHEAD):
            window = queries[start : start + _TARGETS_AHEAD]
            ready: dict[tuple[Pool, int], tuple[ScoredPairs, _Neighbours]] = {}
            for pool in {query.pool for query in window}:
                if (features := self._features_of(pool)).is_whole:
                    targets = [query.target for query in window if query.pool is pool]
                    all_pairs = features.scored(self._model.pairs, targets, np.arange(0))
                    neighbours = _Neighbours(features, all_pairs[0].mentions)
                    ready |= {
                        (pool, target): (pairs, neighbours) for target, pairs in zip(targets, all_pairs, strict=True)
                    }
            yield from (ready.get((query.pool, query.target)) for query in window)

    def _pairs_in_large_pool(self, query: Query) -> tuple[ScoredPairs, _Neighbours]:
        features = self._features_of(query.pool)
        [pairs] = features.scored(self._model.pairs, [query.target], query.known())
        return pairs, _Neighbours(features, pairs.mentions)

    def _correction_features(self, state: AdaptationState) -> Floats:
        target, pairs, neighbours, candidates, row_logits, opinion_changes, _ = self._ranking
        different = set(state.kinds)
        of_kinds = np.zeros((len(row_logits), kinds.FEATURES), np.float32)
        for one in different:
            if one.settled:
                positions = neighbours.positions(one)
                clusters = candidates.members @ positions[candidates.in_pairs]
                found = kinds.features(positions[pairs.mentions.searchsorted(target)], clusters)
                if len(different) > 1:
                    found *= np.array([other is one for other in state.kinds])[candidates.state, None]
                of_kinds += found
        rows = correction_features(self._model, row_logits, opinion_changes, candidates.features, of_kinds)
        return candidates.by_state(rows, 0)

    def _evidence(self, state: AdaptationState) -> Evidence:
        ranking, chances = self._ranking, self._chances.astype(np.float32)
        order = np.arange(len(chances))[:, None], (-chances).argsort(axis=1, kind="stable")  # as the candidates are
        features = np.zeros((*chances.shape, 0), np.float32) if self._features is None else self._features[order]
        settled = all(one.settled for one in state.kinds)
        sample = _NO_SAMPLE if settled else ranking.neighbours.sample(ranking.target)
        return Evidence(ranking.logits[order], chances[order], features, sample)
