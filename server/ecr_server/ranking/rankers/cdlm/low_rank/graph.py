"""The upper layers and the head of a low-rank model, as an ONNX graph. `sides.pair_inputs` makes its inputs."""

from pathlib import Path

import numpy as np

from ecr_server.inference import hub
from ecr_server.inference.building import read_checkpoint
from ecr_server.inference.graph import Graph, Value
from ecr_server.inference.transformer import Transformer
from ecr_server.ranking.rankers.cdlm.low_rank.folder import LowRankModel
from ecr_server.ranking.rankers.cdlm.low_rank.sides import SIDE_TOKENS


def write_graph(model: LowRankModel, folder: Path) -> None:
    adapter = {name: values for name, values in model.weights.items() if name.endswith((".down", ".up"))}
    graph = Graph()
    transformer = Transformer(graph, read_checkpoint(hub.local_folder(model.design.base), adapter))
    graph.save(_logits(graph, model, _vectors(transformer, model)), folder)


def _vectors(transformer: Transformer, model: LowRankModel) -> Value:
    """[side, first token or trigger, width]."""
    graph, weights = transformer.graph, model.weights
    states = graph.cast(graph.input("states", np.float32, "side", SIDE_TOKENS, transformer.checkpoint.width))
    roles = graph.input("roles", np.int64, "side", SIDE_TOKENS)
    readout = graph.cast(graph.input("readout", np.float32, "side", 2, SIDE_TOKENS))
    partner = graph.input("partner", np.int64, "side")

    def with_partner(values: Value, shift: Value) -> Value:
        return graph.node("Concat", values, graph.node("Add", graph.node("Gather", values, partner), shift), axis=1)

    blocked = transformer.key_bias(graph.input("real", np.bool_, "side", SIDE_TOKENS))
    blocked = graph.unsqueeze(with_partner(blocked, graph.constant(0)), 1, 2)
    hidden = graph.node("Add", states, graph.node("Gather", graph.constant(weights["roles"]), roles))
    for layer in model.design.upper:
        is_last = layer == model.design.upper[-1]
        rows = graph.node("MatMul", readout, hidden) if is_last else hidden
        queries, keys, values = transformer.projections(layer, rows, hidden)
        keys = with_partner(keys, graph.constant(weights[f"layers.{layer}.key_shift"]))
        values = with_partner(values, graph.constant(weights[f"layers.{layer}.value_shift"]))
        is_across = np.tile(np.arange(2 * SIDE_TOKENS) >= SIDE_TOKENS, (2 if is_last else SIDE_TOKENS, 1))
        bias = graph.node("Add", blocked, graph.constant(weights[f"layers.{layer}.bias_across"] * is_across))
        hidden = transformer.rest_of_layer(layer, transformer.attention(queries, keys, values, bias), rows)
    return hidden


def _logits(graph: Graph, model: LowRankModel, vectors: Value) -> Value:
    """The head is small, and stays in float32."""

    def constant(name: str) -> Value:
        return graph.constant(model.weights[name], np.float32)

    def product(one: Value, other: Value) -> Value:
        return graph.node("Mul", one, other)

    def mean(one: Value, other: Value) -> Value:
        return graph.node("Mean", one, other)

    standard = graph.node(
        "Div", graph.node("Sub", graph.cast(vectors, np.float32), constant("mean")), constant("deviation")
    )
    by_pair = graph.reshape(standard, -1, 4, model.weights["mean"].shape[1])
    first_a, a, first_b, b = (graph.node("Gather", by_pair, graph.integers(row), axis=1) for row in range(4))
    apart = graph.node("Abs", graph.node("Sub", a, b))
    features = graph.node("Concat", mean(first_a, first_b), mean(a, b), product(a, b), apart, axis=1)
    hidden = graph.linear(features, model.weights["hidden.weight"], dtype=np.float32)
    hidden = graph.node("BiasGelu", hidden, constant("hidden.bias"))
    logits = graph.linear(hidden, model.weights["last.weight"], model.weights["last.bias"], np.float32)
    lengths = (graph.node("ReduceL2", vector, axes=[1]) for vector in (a, b))
    cosines = graph.node("Div", graph.node("ReduceSum", product(a, b), graph.integers([1])), product(*lengths))
    return graph.node("Add", logits, product(cosines, constant("likeness")))
