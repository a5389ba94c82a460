"""The documents that callers have sent, held by content hash."""

import hashlib
import threading
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar, cast

import numpy as np
from cachetools import LRUCache

from ecr import limits
from ecr.documents import DocumentChecker, DocumentError
from ecr.v1.document_pb2 import Document
from ecr.v1.ranking_pb2 import PoolRef
from ecr_server.arrays import Keys, short_key
from ecr_server.errors import InvalidRequestError, NotFoundError
from ecr_server.passages import Passage, passages_of

Derived = TypeVar("Derived")

# Rough allowances for what rankers derive: vectors for each mention, and in a small pool, cosines for each pair.
_BYTES_PER_MENTION = 4096
_BYTES_PER_PAIR = 56
_MOST_PAIRS = 400**2
_HELD_BYTES = 512 << 20


class Pool:
    """Mentions that are compared with one another, numbered in the order given."""

    def __init__(self, pool_id: str, documents: Sequence[Document]) -> None:
        self.id = pool_id
        self.documents = documents
        if (size := sum(len(document.mentions) for document in documents)) > limits.POOL_MENTIONS:
            raise InvalidRequestError(f"{size:,} mentions in one pool are over the limit of {limits.POOL_MENTIONS:,}")
        checker = DocumentChecker()
        try:
            for document in documents:
                checker.check(document)
        except DocumentError as error:
            raise InvalidRequestError(str(error)) from None
        self.mention_ids = [mention.id for document in documents for mention in document.mentions]
        self.numbers = {mention_id: number for number, mention_id in enumerate(self.mention_ids)}
        self.weight = sum(document.ByteSize() for document in documents) + (size + 1) * _BYTES_PER_MENTION
        self.weight += min(size**2, _MOST_PAIRS) * _BYTES_PER_PAIR
        self._derived: LRUCache[Hashable, Any] = LRUCache(12)
        self._lock = threading.RLock()

    def __len__(self) -> int:
        return len(self.mention_ids)

    def number(self, mention_id: str) -> int:
        try:
            return self.numbers[mention_id]
        except KeyError:
            raise InvalidRequestError(f"mention {mention_id!r} is in none of the pool's documents") from None

    def derived(self, key: Hashable, build: Callable[[], Derived]) -> Derived:
        """What a ranker has computed from this pool, built on first use."""
        with self._lock:
            if key not in self._derived:
                self._derived[key] = build()
            return cast(Derived, self._derived[key])

    def has_derived(self, key: Hashable) -> bool:
        with self._lock:
            return key in self._derived

    def passages(self, language: str) -> list[Passage]:
        return self.derived(
            ("passages", language), lambda: [p for document in self.documents for p in passages_of(document, language)]
        )

    def passage_keys(self, language: str) -> Keys:
        """A hash of each mention's trigger and sentence."""
        return self.derived(
            ("passage keys", language),
            lambda: np.array([short_key(*passage) for passage in self.passages(language)], dtype=np.uint64),
        )


class Pools:
    """Holds the recently used pools. A caller whose pool has been dropped sends it again."""

    def __init__(self) -> None:
        # A pool heavier than the bound pushes all others out, but is held.
        self._held: LRUCache[str, Pool] = LRUCache(_HELD_BYTES, lambda pool: min(pool.weight, _HELD_BYTES * 3 // 4))
        self._lock = threading.Lock()

    def resolve(self, reference: PoolRef) -> Pool:
        documents = reference.documents
        if not documents and not reference.id:
            raise InvalidRequestError("the pool has neither documents nor an id")
        if documents:
            content = PoolRef(documents=documents)  # a copy, which does not pin the request
            return self.held(hashlib.sha256(content.SerializeToString()).hexdigest()[:32], lambda: content.documents)

        def unknown() -> Sequence[Document]:
            raise NotFoundError(f"this server does not hold the pool {reference.id[:64]!r}; send its documents")

        return self.held(reference.id, unknown)

    def held(self, pool_id: str, documents: Callable[[], Sequence[Document]]) -> Pool:
        with self._lock:
            pool = self._held.get(pool_id)
        if pool is None:
            pool = Pool(pool_id, documents())
            with self._lock:
                pool = self._held.setdefault(pool_id, pool)
        return pool
