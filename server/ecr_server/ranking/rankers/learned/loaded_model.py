"""One model of `learned` with its encoders, ready to rank."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from ecr_server.ranking.pools import Pool
from ecr_server.ranking.prediction.links import Links
from ecr_server.ranking.rankers.base import Learner, Query, Resources
from ecr_server.ranking.rankers.learned import second_opinion
from ecr_server.ranking.rankers.learned.adaptation import chances_of
from ecr_server.ranking.rankers.learned.all_pairs import links_in
from ecr_server.ranking.rankers.learned.cluster_features import candidates_of
from ecr_server.ranking.rankers.learned.learner import LearnedLearner
from ecr_server.ranking.rankers.learned.model import ADAPTER_FILE, Model, revision_of
from ecr_server.ranking.rankers.learned.opinions import CachedOpinions
from ecr_server.ranking.rankers.learned.pair_features import PairFeatures
from ecr_server.ranking.rankers.learned.profile import Profile
from ecr_server.ranking.rankers.learned.second_opinion import Opinions
from ecr_server.ranking.rankers.learned.state_codec import StateCodec
from ecr_server.ranking.rankers.learned.vectors import Table, Vectorizer, frozen_encoders, tuned_encoder
from ecr_server.ranking.rankers.options import Option, Options

SECOND_OPINION = Option(
    "second_opinion", True, "Ask a cross-encoder about the candidates in doubt. Without: quicker, and more questions."
)


class LoadedModel:
    def __init__(self, folder: Path, resources: Resources, opinions: CachedOpinions) -> None:
        settings = resources.settings
        self.model = model = Model.load(folder)
        self._revision = revision_of(folder)
        self._codec = StateCodec(model, self._revision)
        self._opinions = opinions
        tuned = tuned_encoder(model.encoders.tuned, folder / ADAPTER_FILE, settings)
        self._vectorizer = Vectorizer(tuned, *frozen_encoders(model.encoders, settings), resources.cache)

    def encode(self, pools: Sequence[Pool], options: Options) -> None:
        if any(map(len, pools)):
            self._vectorizer.tables(pools, options)

    def prepare(self, pools: Sequence[Pool], options: Options) -> None:
        waiting = [pool for pool in pools if len(pool) and not pool.has_derived(self._key(options))]
        for pool, tables in zip(waiting, self._vectorizer.tables(waiting, options) if waiting else (), strict=True):
            self.features(pool, options, tables)
        if self.opinions(options):
            self._opinions.scorer()

    def features(self, pool: Pool, options: Options, tables: dict[str, Table] | None = None) -> PairFeatures:
        def build() -> PairFeatures:
            return PairFeatures(Profile(pool, tables or self._vectorizer.tables([pool], options)[0], options.language))

        return pool.derived(self._key(options), build)

    def learner(self, queries: Sequence[Query], options: Options) -> Learner:
        features_of = partial(self.features, options=options)
        return LearnedLearner(self.model, self._codec, features_of, self.opinions(options), queries)

    def links(self, pool: Pool, options: Options) -> Links:
        opinions = self.opinions(options)
        return pool.derived(
            ("links", *self._key(options), bool(opinions)),
            lambda: links_in(pool, self.features(pool, options), self.model.pairs, opinions),
        )

    def opinions(self, options: Options) -> Opinions | None:
        is_wanted = options[SECOND_OPINION] and not options.quick and self.model.opinion_weights is not None
        return partial(self._opinions.of_pairs, options=options) if is_wanted else None

    def anticipate(self, query: Query, following: Sequence[int], options: Options) -> None:
        """Gets the opinions that these targets may need: if each joins its likeliest cluster, and if none does."""
        if not (opinions := self.opinions(options)):
            return
        pool, features = query.pool, self.features(query.pool, options)
        labels = np.repeat(query.clusters, 2, axis=0)
        for target in (query.target, *following):
            labels[:, target] = -1
            [pairs] = features.scored(self.model.pairs, [target], query._replace(clusters=labels).known())
            candidates = candidates_of(pairs, target, labels, self.model.clusters.inputs)
            logits = self.model.clusters(candidates.features)
            for doubt in (second_opinion.DOUBT, second_opinion.POSSIBLE_DOUBT):
                second_opinion.ask(
                    opinions, pool, target, candidates, second_opinion.in_doubt(candidates, logits, doubt)
                )
            labels[:, target] = len(pool) + target  # a number that no cluster has
            chances = chances_of(logits[candidates.state == 0])
            if chances.max(initial=0) > 1 - chances.sum():
                labels[0, target] = candidates.labels[0, candidates.column[chances.argmax()]]

    def _key(self, options: Options) -> tuple[str, str, int]:
        return self._revision, options.language, options.cache_epoch
