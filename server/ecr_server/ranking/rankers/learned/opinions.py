"""The shipped cross-encoder as `learned` asks it: loaded on first use, with a cache entry for each pair."""

import threading

import numpy as np

from ecr_server.cache import Cache
from ecr_server.inference.arrays import Floats, Ints, digest
from ecr_server.ranking.pools import Pool
from ecr_server.ranking.rankers.base import Options
from ecr_server.ranking.rankers.cdlm.low_rank.folder import SHIPPED, LowRankModel
from ecr_server.ranking.rankers.cdlm.low_rank.scorer import LowRankScorer
from ecr_server.settings import Settings


class CachedOpinions:
    def __init__(self, settings: Settings, cache: Cache) -> None:
        self._model = LowRankModel.load(SHIPPED)
        self.revision = self._model.revision()
        self.pairs_scored = 0
        self._settings = settings
        self._cache = cache
        self._scorer: LowRankScorer | None = None
        self._loading = threading.Lock()

    def scorer(self) -> LowRankScorer:
        with self._loading:
            self._scorer = self._scorer or LowRankScorer(self._model, self._settings)
        return self._scorer

    def of_pairs(self, pool: Pool, pairs: Ints, options: Options) -> Floats:
        """`pairs` is [pair, 2], in either order."""
        identity = digest("second opinion", self.revision, self._settings.device, self._settings.cdlm_precision)
        keys = [identity + both.tobytes() for both in np.sort(pool.passage_keys(options.language)[pairs], axis=1)]
        found = dict(zip(keys, self._cache.get(keys, options.cache_epoch), strict=True))
        if absent := {key: pair for key, pair in zip(keys, pairs.tolist(), strict=True) if found[key] is None}:
            passages = pool.passages(options.language)
            logits = self.scorer().logits((passages[first], passages[second]) for first, second in absent.values())
            fresh = {key: logit.tobytes() for key, logit in zip(absent, logits, strict=True)}
            self._cache.put(fresh, options.cache_epoch)
            self.pairs_scored += len(fresh)
            found |= {key: memoryview(payload) for key, payload in fresh.items()}
        return np.frombuffer(b"".join(found[key] or b"" for key in keys), np.float32)
