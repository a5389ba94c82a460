"""A low-rank model at work: pairs of mentions in, logits out."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from ecr_server.errors import NotReadyError
from ecr_server.inference.arrays import Floats
from ecr_server.inference.batcher import LIMITS, Batcher
from ecr_server.inference.model_folders import GRAPH_FILES, graph_folder
from ecr_server.inference.runtime import Session, open_in_precision
from ecr_server.ranking.passages import Passage
from ecr_server.ranking.rankers.cdlm.low_rank.folder import LowRankModel
from ecr_server.ranking.rankers.cdlm.low_rank.lower_layers import LowerLayers
from ecr_server.ranking.rankers.cdlm.low_rank.sides import SIDE_TOKENS, Side, pair_inputs
from ecr_server.ranking.rankers.cdlm.pairs import Context
from ecr_server.rpc.cancellation import stop_if_cancelled
from ecr_server.settings import Settings

_KEPT_BYTES = 64 << 20  # the states of about 1,300 sentences
_FP16_TOLERANCE = 0.1  # of a logit
_QUAKE = Passage("struck", "A quake struck Java on Monday, and nine people died.", 8, 14)
PROBE_PAIRS = (
    (_QUAKE, Passage("earthquake", "Monday's earthquake on Java killed nine.", 9, 19)),
    (Passage("laid off", "The firm laid off 600 workers after the merger. " * 4, 9, 17), _QUAKE),
)


class LowRankScorer:
    context = "sentence"

    def __init__(self, model: LowRankModel, settings: Settings) -> None:
        revision = model.revision()
        self._lower = LowerLayers(model.design, settings, _KEPT_BYTES)
        folder = graph_folder(
            model.design.base, ("upper layers", revision), settings.model_dir, lambda new: _write_graph(model, new)
        )

        def check(session: Session, precision: str) -> None:
            if precision != "fp32":
                exact, pairs = Session(folder / GRAPH_FILES["fp32"], settings), self._lower.sides(PROBE_PAIRS)
                error = np.abs(self._run(session, pairs) - self._run(exact, pairs)).max()
                if not error <= _FP16_TOLERANCE:
                    raise NotReadyError(f"in fp16, the cross-encoder's logits are {error:.2g} away from those in fp32")

        session, precision = open_in_precision(folder, settings.cdlm_precision, settings, check)
        self.revision = f"{revision}-{precision}"
        self.identity = (self.revision,)
        limits = LIMITS[settings.device]
        self._round_size = limits.round_size
        self._batcher: Batcher[tuple[Side, Side]] = Batcher(
            lambda pairs: self._run(session, pairs), limits, lambda _: 2 * SIDE_TOKENS
        )

    def probabilities(self, pairs: Iterable[tuple[Context, Context]]) -> Floats:
        logits = self.logits((first.passage(), second.passage()) for first, second in pairs)
        return np.asarray(1 / (1 + np.exp(-logits)), np.float32)

    def logits(self, pairs: Iterable[tuple[Passage, Passage]]) -> Floats:
        """The order within a pair plays no part."""
        rounds = self._batcher.run_rounds(self._rounds(iter(pairs)))
        return np.array([logit[0] for _, logits in rounds for logit in logits], np.float32)

    def _rounds(self, pairs: Iterator[tuple[Passage, Passage]]) -> Iterator[tuple[None, list[tuple[Side, Side]]]]:
        while part := list(islice(pairs, self._round_size)):
            stop_if_cancelled()
            self._lower.states(sides := self._lower.sides(part))  # a round's sentences fill batches; a batch's do not
            yield None, sides

    def _run(self, session: Session, pairs: Sequence[tuple[Side, Side]]) -> Floats:
        return session(pair_inputs(pairs, self._lower.states(pairs)))


def _write_graph(model: LowRankModel, folder: Path) -> None:
    from ecr_server.ranking.rankers.cdlm.low_rank.graph import write_graph  # onnx is slow to import, and needed once

    write_graph(model, folder)
