"""An exported encoder at work: tokens in, a vector for each token out."""

import json
from collections.abc import Sequence

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from ecr_server.arrays import Floats
from ecr_server.inference.batcher import Batcher
from ecr_server.inference.exported import GRAPH_FILE, MANIFEST_FILE, TOKENIZER_FILE, EncoderSpec, Manifest, exported
from ecr_server.settings import Settings


class Encoder:
    def __init__(self, spec: EncoderSpec, settings: Settings) -> None:
        folder = exported(spec, settings.model_dir)
        self.manifest = Manifest(**json.loads((folder / MANIFEST_FILE).read_text()))
        self.tokenizer = Tokenizer.from_file(str(folder / TOKENIZER_FILE))
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = settings.threads
        options.enable_mem_pattern = False  # it would keep a plan for every shape of batch
        options.add_session_config_entry("session.force_spinning_stop", "1")  # frees the cores between batches
        self._session = onnxruntime.InferenceSession(folder / GRAPH_FILE, options, ["CPUExecutionProvider"])
        self._batcher = Batcher(self._infer)

    def encode(self, sequences: Sequence[Sequence[int]]) -> list[Floats]:
        return self._batcher.run([tuple(tokens) for tokens in sequences])

    def _infer(self, tokens: NDArray[np.int64]) -> Floats:
        hidden: Floats = self._session.run(None, {"tokens": tokens})[0]
        return hidden
