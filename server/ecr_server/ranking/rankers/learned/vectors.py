"""Vectors of mentions, sentences and documents, from the tuned encoder and two frozen ones."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ecr_server.cache import Cache
from ecr_server.inference.arrays import Floats, Ints, digest
from ecr_server.inference.encoder import Encoder, Reading, Span
from ecr_server.inference.learned_encoders import Encoders
from ecr_server.inference.model_folders import EncoderSpec
from ecr_server.ranking.passages import Passage
from ecr_server.ranking.pools import Pool
from ecr_server.ranking.rankers.base import Options
from ecr_server.ranking.rankers.windows import Window, windows_of
from ecr_server.ranking.rankers.words import distinct
from ecr_server.rpc.cancellation import stop_if_cancelled
from ecr_server.settings import Settings

Directions = NDArray[np.int8]  # only a vector's direction counts, and a byte for each value keeps that well

_LEAD_CHARACTERS = 600
_SURROUNDINGS_DECAY = 5.0  # in tokens
_MENTIONS_PER_READING = 16  # a batch has room for as many spans in every sentence as in its fullest


class Table(NamedTuple):
    """A vector for each mention. Mentions with the same text share a row."""

    rows: Directions
    row_of: Ints

    def unit_vectors(self, mentions: Ints | slice) -> Floats:
        return unit(self.rows[self.row_of[mentions]].astype(np.float32))


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.sqrt(np.vecdot(vectors, vectors) + np.float32(1e-6))[:, None]
    return scaled


def tuned_encoder(name: str, adapter: Path, settings: Settings) -> Encoder:
    return Encoder(EncoderSpec(name, adapter=str(adapter), output="spans"), settings)


def frozen_encoders(encoders: Encoders, settings: Settings) -> tuple[Encoder, Encoder]:
    context = EncoderSpec(encoders.context, encoders.context_layer, output="spans")
    return Encoder(context, settings), Encoder(EncoderSpec(encoders.texts, output="spans"), settings)


class _Readout(NamedTuple):
    """How a mention's row follows from its sentence."""

    name: str
    spans: Callable[[Window], tuple[Span, ...]]
    tamed: bool = False


_TRIGGER_AND_SURROUNDINGS = _Readout(
    "trigger and surroundings",
    lambda window: (Span(window.first, window.after), Span(window.first, window.after, _SURROUNDINGS_DECAY)),
)
_TAMED_TRIGGER = _Readout("tamed trigger", lambda window: (Span(window.first, window.after),), tamed=True)
_WHOLE = _Readout("whole", lambda window: (Span(0, len(window.tokens)),))


class Vectorizer:
    def __init__(self, tuned: Encoder, context: Encoder, texts: Encoder, cache: Cache) -> None:
        self._tuned = tuned
        self._context = context
        self._texts = texts
        self._cache = cache

    def tables(self, pools: Sequence[Pool], options: Options) -> list[dict[str, Table]]:
        """The pools are encoded together, which fills the batches."""
        passages = [passage for pool in pools for passage in pool.passages(options.language)]
        leads = [d.text[:_LEAD_CHARACTERS] for pool in pools for d in pool.documents for _ in d.mentions]
        in_context = self._table(self._tuned, passages, _TRIGGER_AND_SURROUNDINGS, options)
        tables = {
            name: Table(rows, in_context.row_of)
            for name, rows in zip(("trigger", "surroundings"), np.hsplit(in_context.rows, 2), strict=True)
        }
        tables["context"] = self._table(self._context, passages, _TAMED_TRIGGER, options)
        texts = {"words": [p.trigger for p in passages], "sentence": [p.sentence for p in passages], "lead": leads}
        whole = self._table(
            self._texts, [Passage("", text, 0, 0) for part in texts.values() for text in part], _WHOLE, options
        )
        for name, row_of in zip(texts, np.split(whole.row_of, len(texts)), strict=True):
            tables[name] = Table(whole.rows, row_of)
        ends = np.cumsum([len(pool) for pool in pools])
        return [
            {name: _part(table, slice(end - len(pool), end)) for name, table in tables.items()}
            for pool, end in zip(pools, ends, strict=True)
        ]

    def _table(self, encoder: Encoder, passages: Sequence[Passage], readout: _Readout, options: Options) -> Table:
        different, row_of = distinct(passages)
        identity = digest("learned vectors 2", encoder.manifest, readout.name)
        keys = [digest(identity, *passage[1:]) for passage in different]
        rows: list[bytes | memoryview | None] = list(self._cache.get(keys, options.cache_epoch))
        absent = [number for number, row in enumerate(rows) if row is None]
        rounds = (
            _readings(part, different, encoder, readout)
            for part in _rounds(absent, different, encoder.limits.round_size)
        )
        for numbers, vectors in encoder.encode_rounds(rounds):
            pooled = np.concatenate(vectors)
            fresh = _directions(_tamed(pooled) if readout.tamed else pooled).reshape(len(numbers), -1)
            payloads = {}
            for number, row in zip(numbers, fresh, strict=True):
                rows[number] = payloads[keys[number]] = row.tobytes()
            self._cache.put(payloads, options.cache_epoch)
        packed = b"".join(row for row in rows if row)
        return Table(np.frombuffer(packed, np.int8).reshape(len(rows), -1), row_of)


def _rounds(numbers: list[int], passages: Sequence[Passage], size: int) -> Iterator[list[int]]:
    """Each round has passages of up to `size` sentences of like length."""
    groups = _groups(numbers, [passages[number].sentence for number in numbers])
    groups.sort(key=lambda group: len(passages[group[0]].sentence))
    for start in range(0, len(groups), size):
        stop_if_cancelled()
        yield [number for group in groups[start : start + size] for number in group]


def _readings(
    numbers: list[int], passages: Sequence[Passage], encoder: Encoder, readout: _Readout
) -> tuple[list[int], list[Reading]]:
    """One reading serves several mentions of a sentence. Returns the mentions in the order of their spans."""
    windows = dict(zip(numbers, windows_of([passages[number] for number in numbers], encoder.tokenizer), strict=True))
    groups = _groups(numbers, [window.tokens for window in windows.values()])
    readings = [
        Reading(windows[group[0]].tokens, tuple(span for number in group for span in readout.spans(windows[number])))
        for group in groups
    ]
    return [number for group in groups for number in group], readings


def _groups(numbers: list[int], keys: Sequence[Hashable]) -> list[list[int]]:
    """The numbers that share a key, a few at a time."""
    alike: dict[Hashable, list[int]] = {}
    for number, key in zip(numbers, keys, strict=True):
        alike.setdefault(key, []).append(number)
    size = _MENTIONS_PER_READING
    return [group[start : start + size] for group in alike.values() for start in range(0, len(group), size)]


def _part(table: Table, mentions: slice) -> Table:
    used, row_of = np.unique(table.row_of[mentions], return_inverse=True)
    return Table(table.rows[used], row_of)


def _directions(vectors: Floats) -> Directions:
    scaled: Directions = np.rint(vectors * (127 / np.abs(vectors).max(axis=-1, keepdims=True))).astype(np.int8)
    return scaled


def _tamed(vectors: Floats) -> Floats:
    """An untuned encoder has a few huge dimensions, which would decide every cosine."""
    bound = 5 * np.median(np.abs(vectors), axis=1, keepdims=True)
    return vectors.clip(-bound, bound)
