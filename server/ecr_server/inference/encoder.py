"""An encoder at work: tokens in; a vector for each token, a vector for each span, or class logits out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer

from ecr_server.errors import NotReadyError
from ecr_server.inference.arrays import Floats
from ecr_server.inference.batcher import LIMITS, Batcher, Label, Tokens, padded_rows
from ecr_server.inference.model_folders import GRAPH_FILES, TOKENIZER_FILE, EncoderSpec, Manifest, encoder_folder
from ecr_server.inference.runtime import Inputs, Session, open_in_precision
from ecr_server.settings import Settings

_PROBE_TEXTS = "struck", "A quake struck Java on Monday, and nine people died.", "The firm laid off 600 workers. " * 8
_FP16_TOLERANCE = 0.02  # of a vector's length


class Span(NamedTuple):
    """The mean of the vectors of tokens[first:after], or with a decay, a weighted sum of those around them."""

    first: int
    after: int
    decay: float = 0.0  # the distance in tokens over which the weight falls to 1/e


class Reading(NamedTuple):
    """A sequence, and what is wanted of it."""

    tokens: Tokens
    spans: tuple[Span, ...] = ()  # for an encoder whose output is spans
    types: Tokens = ()  # for a pair of texts, which of them each token belongs to


class Encoder:
    def __init__(self, spec: EncoderSpec, settings: Settings) -> None:
        folder = encoder_folder(spec, settings.model_dir)
        self._spec = spec
        self.limits = LIMITS[settings.device]
        self.manifest = Manifest.load(folder)
        self.tokenizer = Tokenizer.from_buffer((folder / TOKENIZER_FILE).read_bytes())
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()

        def check(session: Session, precision: str) -> None:
            if precision != "fp32":
                self._compare(session, Session(folder / GRAPH_FILES["fp32"], settings))

        self._session, precision = open_in_precision(folder, settings.encoder_precision, settings, check)
        if precision != "fp32":
            self.manifest = replace(self.manifest, revision=f"{self.manifest.revision}-{precision}")
        self._batcher = Batcher(self._infer, self.limits, lambda reading: len(reading.tokens))

    def encode_rounds(self, rounds: Iterable[tuple[Label, Sequence[Reading]]]) -> Iterator[tuple[Label, list[Floats]]]:
        """Each round's label, with an array for each of its readings."""
        return self._batcher.run_rounds(rounds)

    def _compare(self, halved: Session, exact: Session) -> None:
        sequences = [tuple(self.tokenizer.encode(text).ids[: self.manifest.max_tokens]) for text in _PROBE_TEXTS]
        inputs = self._inputs([Reading(tokens, (Span(0, len(tokens)), Span(1, 2))) for tokens in sequences])
        found, expected = halved(inputs), exact(inputs)
        error = (np.linalg.norm(found - expected, axis=-1) / np.maximum(np.linalg.norm(expected, axis=-1), 1)).max()
        if not error <= _FP16_TOLERANCE:
            raise NotReadyError(f"in fp16, the outputs of {self._spec.name} are {error:.1%} away from those in fp32")

    def _inputs(self, readings: Sequence[Reading]) -> Inputs:
        lengths = np.array([len(reading.tokens) for reading in readings])
        length = self.limits.padded(int(lengths.max()))
        mask = np.arange(length) < lengths[:, None]
        inputs = {
            "tokens": padded_rows([reading.tokens for reading in readings], length),
            "types": padded_rows([reading.types for reading in readings], length),
            "mask": mask.astype(np.int64),
        }
        if self._spec.output == "spans":
            return {**inputs, "pooling": pooling_weights(readings, length) * mask[:, None]}
        return inputs

    def _infer(self, readings: Sequence[Reading]) -> Iterable[Floats]:
        outputs = self._session(self._inputs(readings))
        if self._spec.output == "classes":
            return outputs
        return [rows[: len(reading.spans or reading.tokens)] for reading, rows in zip(readings, outputs, strict=True)]


def pooling_weights(readings: Sequence[Reading], length: int) -> Floats:
    """[reading, span, token]: each token's weight."""
    spans = np.zeros((len(readings), max(len(reading.spans) for reading in readings), 3, 1), np.float32)
    for number, reading in enumerate(readings):
        spans[number, : len(reading.spans), :, 0] = reading.spans
    first, after, decay = np.moveaxis(spans, 2, 0)
    places = np.arange(length, dtype=np.float32)
    distance = np.maximum(first - places, places - after + 1)
    # The span itself weighs a little, so that a sequence with nothing around it still has a direction.
    around = np.where(distance > 0, np.exp(-np.abs(distance) / np.maximum(decay, 1)), 1e-6)
    return np.where(decay > 0, around, (distance <= 0) / np.maximum(after - first, 1)).astype(np.float32)
