"""The graph's inputs. All that depends on a length is decided here."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ecr_server.inference.batcher import Tokens, padded_rows
from ecr_server.ranking.rankers.cdlm.folder import Design

Arrays = dict[str, NDArray[Any]]


class Blocking(NamedTuple):
    """A long input is cut into blocks of queries, each of which reads one stretch of keys."""

    size: int  # at most
    multiple: int  # a GPU's fused attention needs every size to be one of this

    def padded(self, size: int) -> int:
        return -(-size // self.multiple) * self.multiple


BLOCKINGS = {"cpu": Blocking(128, 1), "cuda": Blocking(512, 8)}


def graph_inputs(
    sequences: Sequence[Tokens], opens: int, closes: int, reach: int, blocking: Blocking = BLOCKINGS["cpu"]
) -> Arrays:
    """
    tokens   [pair, block, place], padded with 0
    lengths  [pair]
    keys     [block, key]: the positions that a block's windows cover
    focus    [pair, slot]: position 0 and both mentions with their markers, padded with -1
    readout  [pair, 3, slot]: which slots add up to the first vector and to each mention's
    """
    lengths = np.array(list(map(len, sequences)), np.int64)
    longest = int(lengths.max())
    blocks = 1 if longest <= 2 * reach + blocking.size else -(-longest // blocking.size)
    size = blocking.padded(-(-longest // blocks))
    width = min(blocks * size, blocking.padded(size + 2 * reach))
    starts = np.clip(np.arange(blocks) * size - reach, 0, blocks * size - width)
    tokens = padded_rows(sequences, blocks * size)
    begins, ends = (np.nonzero(tokens == marker)[1].reshape(len(tokens), 2, 1) for marker in (opens, closes))
    sizes = ends - begins + 1
    slots = np.arange(blocking.padded(1 + int(sizes.sum(axis=1).max())))
    within = slots - 1 - (sizes.cumsum(axis=1) - sizes)  # [pair, mention, slot]: the slot's place in the mention
    focus = np.where((within >= 0) & (within < sizes), begins + within, -1).max(axis=1)
    focus[:, 0] = 0
    readout = np.zeros((len(tokens), 3, len(slots)), np.float32)
    readout[:, 0, 0] = 1
    readout[:, 1:] = (within > 0) & (within < sizes - 1)
    return {
        "tokens": tokens.reshape(len(tokens), blocks, size),
        "lengths": lengths,
        "keys": (starts[:, None] + np.arange(width)).astype(np.int64),
        "focus": focus.astype(np.int64),
        "readout": readout,
    }


def fused_inputs(inputs: Arrays, design: Design) -> Arrays:
    """`graph_inputs` in the form that the fused graph reads. A token's number counts through the whole batch.

    tokens, positions  [pair, place]
    query_places       [block, query, 1]
    key_places         [block, 1, key]
    key_numbers        [pair * block, key]
    open_when_near     [pair, block, 1, key]: whether a query sees the key if it is within reach
    open_when_far      [pair, block, 1, key]: and if it is not
    focus_numbers      [pair, slot]
    open_to_focus      [pair, 1, slot, place]
    """
    pairs, blocks, size = inputs["tokens"].shape
    keys, focus, places = inputs["keys"], inputs["focus"], np.arange(blocks * size)
    tokens, lengths = inputs["tokens"].reshape(pairs, -1), inputs["lengths"][:, None]
    real, positions = places < lengths, places + design.first_position
    if design.padding_of_halves is not None:
        real, positions = real & (tokens != design.padding_of_halves), places % ((lengths + 1) // 2)
    offsets = np.arange(pairs)[:, None] * len(places)
    focus_numbers = np.maximum(focus, 0) + offsets  # a spare slot repeats the first
    is_global = np.zeros(real.size, bool)
    is_global[focus_numbers] = design.global_attention
    key_numbers = keys + offsets[:, None]
    near, far = real.ravel()[key_numbers], is_global[key_numbers]
    if blocks > 1 and design.global_attention:  # the global tokens outside a block's stretch follow its keys
        outside = (focus[:, None] >= 0) & ((focus[:, None] < keys[:, :1]) | (focus[:, None] > keys[:, -1:]))
        key_numbers = np.concatenate([key_numbers, np.broadcast_to(focus_numbers[:, None], outside.shape)], axis=2)
        near, far = np.concatenate([near, outside], axis=2), np.concatenate([far, outside], axis=2)
        keys = np.pad(keys, ((0, 0), (0, focus.shape[1])))
    open_to_focus = np.repeat(real[:, None], focus.shape[1], axis=1)
    if not design.global_attention:
        open_to_focus &= np.abs(focus[:, :, None] - places) <= design.reaches[-1]
    return {
        "tokens": tokens,
        "positions": positions * real,
        "query_places": places.reshape(blocks, size, 1).astype(np.float32),
        "key_places": keys[:, None].astype(np.float32),
        "key_numbers": key_numbers.reshape(pairs * blocks, -1),
        "open_when_near": near[:, :, None],
        "open_when_far": far[:, :, None],
        "focus_numbers": focus_numbers,
        "open_to_focus": open_to_focus[:, None],
        "readout": inputs["readout"],
    }
