"""AdaptationState and evidence as the bytes that callers keep, since the service keeps nothing."""

import struct
import zlib

import numpy as np
from numpy.typing import ArrayLike

from ecr.v1.ranking_pb2 import Adaptation
from ecr_server.errors import InvalidRequestError
from ecr_server.inference.arrays import Floats
from ecr_server.ranking.rankers.learned import first_layout
from ecr_server.ranking.rankers.learned.adaptation import AdaptationState, Evidence
from ecr_server.ranking.rankers.learned.kinds import KINDS, SAMPLE_SIZE, SKETCH_SIZE, Kinds
from ecr_server.ranking.rankers.learned.model import Model
from ecr_server.ranking.rankers.learned.pair_features import WHOLE_POOL
from ecr_server.ranking.recall import THRESHOLDS, RecallController

LAYOUT = 2  # raise it when the bytes change their meaning

_HEADER = struct.Struct("<I")
_TALLIES = len(RecallController._fields) - 1


class StateCodec:
    """float32 values behind a checksum that also covers the model's revision."""

    def __init__(self, model: Model, revision: str) -> None:
        self._revision = revision
        self._initial = AdaptationState.none(model)
        self.opening = self._initial.controller.of_state(0)
        self._size = size = self._initial.weights.shape[1]
        rows, columns = np.triu_indices(size)
        self._upper = rows * size + columns
        self._symmetric = np.zeros((size, size), np.intp)
        self._symmetric[rows, columns] = self._symmetric[columns, rows] = np.arange(len(rows))

    def read(self, adaptation: Adaptation) -> AdaptationState:
        """One state, with the feedback taken in."""
        try:
            adapted = self._read_state(adaptation.state) if adaptation.state else self._initial
            for feedback in adaptation.feedback:
                evidence = self._read_evidence(feedback.evidence)
                accepted = [feedback.accepted] if feedback.HasField("accepted") else []
                places, count = [*feedback.rejected, *accepted], evidence.logits.shape[1]
                if len(set(places)) < len(places) or not all(0 <= place < count for place in places):
                    raise InvalidRequestError("feedback must name different places in its ranking's candidates")
                answers = np.zeros((2, 1, count), bool)
                answers[0, 0, feedback.rejected[:]] = answers[1, 0, accepted] = True
                adapted = adapted.after(evidence, answers[0], answers[1], np.array([not adaptation.recall_only]))
        except (ValueError, IndexError):
            raise InvalidRequestError("the adaptation is malformed") from None
        return adapted

    def write_state(self, adapted: AdaptationState, state: int) -> bytes:
        (misses, *tallies), kinds = adapted.controller.of_state(state), adapted.kinds[state]
        covariance = adapted.covariance[state].take(self._upper)
        return self._seal("state", tallies, kinds.settled, misses, adapted.weights[state], covariance, kinds.rows)

    def write_evidence(self, evidence: Evidence, state: int, kinds_are_settled: bool) -> bytes:
        count = int(np.isfinite(evidence.logits[state]).sum())
        parts = (values[state, :count] for values in evidence[:3])
        return self._seal("evidence", count, *parts, evidence.sample[:0] if kinds_are_settled else evidence.sample)

    def _read_state(self, sealed: bytes) -> AdaptationState:
        values = self._open("state", sealed)
        start = _TALLIES + 1 + len(THRESHOLDS)
        middle = start + self._size
        end = middle + len(self._upper)
        head = values[None, :start].astype(np.float64)
        controller = RecallController(head[:, _TALLIES + 1 :], *head.T[:_TALLIES])
        kinds = Kinds(values[end:].reshape(-1, SKETCH_SIZE), bool(values[_TALLIES]))
        possible_rows = [1 + KINDS] if kinds.settled else range(SAMPLE_SIZE)
        if len(kinds.rows) not in possible_rows or min(controller.long_shot_yeses, controller.long_shots_expected) < 0:
            raise ValueError
        covariance = values[middle:end].take(self._symmetric)
        return AdaptationState(values[None, start:middle], covariance[None], [kinds], controller)

    def _read_evidence(self, sealed: bytes) -> Evidence:
        values = self._open("evidence", sealed)
        count, values = int(values[0]), values[1:]
        end = count * (2 + self._size)
        # Anyone can compute the checksum, and the work of learning grows with the cube of these sizes.
        if not 0 <= count <= WHOLE_POOL or len(values) - end > SAMPLE_SIZE * SKETCH_SIZE:
            raise ValueError
        logits, chances = values[: 2 * count].reshape(2, 1, count)
        features = values[2 * count : end].reshape(1, count, self._size)
        return Evidence(logits, chances, features, values[end:].reshape(-1, SKETCH_SIZE))

    def _seal(self, what: str, *parts: ArrayLike) -> bytes:
        payload = b"".join(np.asarray(part, np.float32).tobytes() for part in parts)
        return _checksum(payload, f"{what} {self._revision} {LAYOUT}") + payload

    def _open(self, what: str, sealed: bytes) -> Floats:
        header, payload = sealed[: _HEADER.size], memoryview(sealed)[_HEADER.size :]
        sources = f"{self._revision} {LAYOUT}", self._revision, first_layout.FIRST_SHIPPED_REVISION
        if not (source := next((one for one in sources if header == _checksum(payload, f"{what} {one}")), None)):
            raise InvalidRequestError(f"the adaptation's {what} is damaged or from another model; start an empty one")
        values = np.frombuffer(payload, np.float32)
        if not np.isfinite(values).all():
            raise ValueError
        if source == sources[0]:
            return values
        if what == "evidence":
            return first_layout.upgraded_evidence(values, self._size, source == self._revision)
        initial = self._open(what, self.write_state(self._initial, 0))
        return first_layout.upgraded_state(values, initial, self._size, source == self._revision)


def _checksum(payload: bytes | memoryview, kind: str) -> bytes:
    return _HEADER.pack(zlib.crc32(payload, zlib.crc32(kind.encode())))
