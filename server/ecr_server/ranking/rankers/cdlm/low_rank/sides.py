"""What the upper layers read of a pair of mentions. Training and serving both use this code."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from ecr_server.inference.batcher import Tokens
from ecr_server.ranking.passages import Passage
from ecr_server.ranking.rankers.languages import language_of
from ecr_server.ranking.rankers.windows import Window, windows_of

SIDE_TOKENS = 24
ROLES = 4  # a token is part of the trigger or not, and its word is in the other sentence too or not

_MOST_TRIGGER_TOKENS = 12
_FUNCTION_WORD_DISTANCE = 5  # such a word, or a mark, counts as this many times as far from the trigger
_WORD_MARKS = "Ġ▁#"  # with which tokenizers show where a word starts or goes on

States = NDArray[np.float16]  # [token, width]


class Side(NamedTuple):
    """One mention of a pair."""

    tokens: Tokens  # of its sentence
    kept: tuple[int, ...]  # the places of the first token, the trigger's, and then of the others that go on
    trigger_size: int
    lemmas: tuple[str, ...]  # of all tokens; "" for a function word or a mark


class SideMaker:
    def __init__(self, tokenizer: Tokenizer, language_code: str) -> None:
        language = language_of(language_code)

        @cache
        def lemma_of(token: int) -> str:
            piece = (tokenizer.id_to_token(token) or "").lstrip(_WORD_MARKS)
            lemma = language.lemma(piece) if piece.isalnum() else ""
            return "" if lemma in language.stop_words else lemma

        self._tokenizer = tokenizer
        self._lemma_of = lemma_of

    def __call__(self, passages: Sequence[Passage]) -> list[Side]:
        return list(map(self._side, windows_of(passages, self._tokenizer)))

    def _side(self, window: Window) -> Side:
        tokens, first, after = window
        lemmas = tuple(map(self._lemma_of, tokens))

        def distance(place: int) -> int:
            return max(first - place, place - after + 1) * (1 if lemmas[place] else _FUNCTION_WORD_DISTANCE)

        trigger = range(first, min(after, first + _MOST_TRIGGER_TOKENS))
        others = sorted((place for place in range(1, len(tokens) - 1) if place not in trigger), key=distance)
        return Side(tokens, (0, *trigger, *others)[:SIDE_TOKENS], len(trigger), lemmas)


def pair_inputs(pairs: Sequence[tuple[Side, Side]], states: Mapping[Tokens, States]) -> dict[str, NDArray[Any]]:
    """The two sides of a pair stand in adjacent rows.

    states   [side, token, width]: as the lower layers left them
    roles    [side, token]
    real     [side, token]: false for padding
    readout  [side, 2, token]: the weights that give the first token and the trigger's mean
    partner  [side]: the row of the other side
    """
    sides = [side for pair in pairs for side in pair]
    partner = np.arange(len(sides)) ^ 1
    rows = np.zeros((len(sides), SIDE_TOKENS, states[sides[0].tokens].shape[1]), np.float32)
    roles = np.zeros(rows.shape[:2], np.int64)
    readout = np.zeros((len(sides), 2, SIDE_TOKENS), np.float32)
    readout[:, 0, 0] = 1
    for number, side in enumerate(sides):
        shared = set(sides[partner[number]].lemmas) - {""}
        rows[number, : len(side.kept)] = states[side.tokens][list(side.kept)]
        roles[number, : len(side.kept)] = [side.lemmas[place] in shared for place in side.kept]
        roles[number, 1 : 1 + side.trigger_size] += 2
        readout[number, 1, 1 : 1 + side.trigger_size] = 1 / side.trigger_size
    real = np.arange(SIDE_TOKENS) < np.array([[len(side.kept)] for side in sides])
    return {"states": rows, "roles": roles, "real": real, "readout": readout, "partner": partner.astype(np.int64)}
