"""The ranker `learned`: pair network, cluster network, second opinion, and the correction from the answers so far."""

import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ecr_server.inference.arrays import Floats, digest
from ecr_server.ranking.pools import Pool
from ecr_server.ranking.prediction.links import Links
from ecr_server.ranking.rankers.base import Learner, Options, Pairs, Query, Ranker, Resources, Scored
from ecr_server.ranking.rankers.languages import language_of
from ecr_server.ranking.rankers.learned.first_layout import FIRST_SHIPPED_REVISION
from ecr_server.ranking.rankers.learned.loaded_model import SECOND_OPINION, LoadedModel
from ecr_server.ranking.rankers.learned.model import SHIPPED, SHIPPED_MULTILINGUAL, revision_of, shipped_for
from ecr_server.ranking.rankers.learned.network import sigmoid
from ecr_server.ranking.rankers.learned.opinions import CachedOpinions
from ecr_server.ranking.rankers.learned.pair_features import SHORTLIST
from ecr_server.ranking.rankers.learned.state_codec import LAYOUT
from ecr_server.settings import Settings


class LearnedRanker(Ranker):
    calibrated = True
    declared_options = (SECOND_OPINION,)

    @classmethod
    def model_name(cls, settings: Settings) -> str:
        return (settings.learned_model or SHIPPED).name

    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        self._opinions = CachedOpinions(resources.settings, resources.cache)
        self._loaded: dict[Path, LoadedModel] = {}
        self._loading = threading.Lock()
        folders = [chosen] if (chosen := resources.settings.learned_model) else [SHIPPED, SHIPPED_MULTILINGUAL]
        revisions = list(map(revision_of, folders))
        self.revision = digest(*revisions, self._opinions.revision, LAYOUT).hex()[:16]
        self.earlier_revisions = revisions if chosen else [FIRST_SHIPPED_REVISION]

    @property
    def pairs_scored(self) -> int:  # type: ignore[override]
        return self._opinions.pairs_scored

    def encode(self, pools: Sequence[Pool], options: Options) -> None:
        self._model(options).encode(pools, options)

    def prepare(self, pools: Sequence[Pool], options: Options) -> None:
        self._model(options).prepare(pools, options)

    def anticipate(self, query: Query, following: Sequence[int], options: Options) -> None:
        self._model(options).anticipate(query, following, options)

    def score_pairs(self, rows: Sequence[Pairs], options: Options) -> list[Floats]:
        loaded, results = self._model(options), []
        for pool, target, others in rows:
            scores = np.empty(len(others), np.float32)
            for start in range(0, len(others), SHORTLIST):  # so few that the shortlist keeps them all
                part = others[start : start + SHORTLIST]
                [pairs] = loaded.features(pool, options).scored(loaded.model.pairs, [target], part)
                scores[start : start + SHORTLIST] = sigmoid(pairs.logits[pairs.mentions.searchsorted(part)])
            results.append(scores)
        return results

    def score_clusters(self, queries: Sequence[Query], options: Options) -> list[Scored]:
        results = []
        for query in queries:
            learner = self.learner([query], options)
            results.append(learner.score(query)[0]._replace(beliefs=learner.beliefs()))
        return results

    def learner(self, queries: Sequence[Query], options: Options) -> Learner:
        return self._model(options).learner(queries, options)

    def links(self, pool: Pool, options: Options) -> Links:
        return self._model(options).links(pool, options)

    def _model(self, options: Options) -> LoadedModel:
        """A shipped model's encoders are downloaded only once text in its language comes."""
        language_of(options.language)  # a mistyped code must not start a download
        folder = self._resources.settings.learned_model or shipped_for(options.language)
        if folder not in self._loaded:
            with self._loading:
                if folder not in self._loaded:
                    self._loaded[folder] = LoadedModel(folder, self._resources, self._opinions)
        return self._loaded[folder]
