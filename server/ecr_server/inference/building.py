"""Makes the folder of an encoder of BERT's family straight from its safetensors file, without torch."""

import shutil
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from ecr_server.inference.checkpoint import ARCHITECTURES, Checkpoint, Tensors, is_plain, read_config
from ecr_server.inference.graph import Graph
from ecr_server.inference.model_folders import LONGEST, TOKENIZER_FILE, EncoderSpec, Manifest
from ecr_server.inference.transformer import class_logits, hidden_states

_WEIGHTS_FILE = "model.safetensors"


def can_be_built(source: Path) -> bool:
    if not all((source / name).exists() for name in ("config.json", TOKENIZER_FILE, _WEIGHTS_FILE)):
        return False
    config = read_config(source)
    return config.get("model_type") in ARCHITECTURES and is_plain(config)


def read_checkpoint(source: Path, adapter: Tensors | None = None) -> Checkpoint:
    config = read_config(source)
    return Checkpoint(config, load_file(source / _WEIGHTS_FILE), ARCHITECTURES[config["model_type"]], adapter)


def build(spec: EncoderSpec, source: Path, revision: str, folder: Path) -> None:
    checkpoint = read_checkpoint(source, load_file(spec.adapter) if spec.adapter else None)
    layer, graph = spec.layer_among(checkpoint.layers), Graph()
    output = hidden_states(graph, checkpoint, layer)
    if spec.output == "classes":
        output = class_logits(graph, checkpoint, output)
    elif spec.output == "spans":
        pooling = graph.input("pooling", np.float32, "batch", "spans", "length")
        output = graph.node("MatMul", pooling, graph.cast(output, np.float32))
    graph.save(output, folder)
    shutil.copyfile(source / TOKENIZER_FILE, folder / TOKENIZER_FILE)
    tokenizer = Tokenizer.from_buffer((source / TOKENIZER_FILE).read_bytes())
    tokenizer.no_padding()
    separator = "".join(tokenizer.encode("").tokens[-1:])
    Manifest(revision, layer, min(checkpoint.max_tokens, LONGEST), separator).save(folder)
