"""What the encoder reads of a mention. Tuning and serving must agree on it."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from tokenizers import Tokenizer

from ecr_server.ranking.passages import Passage

_MOST_TOKENS = 128


class Window(NamedTuple):
    tokens: tuple[int, ...]  # the same for all mentions of a sentence, unless it is too long
    first: int  # the trigger's tokens are tokens[first:after]
    after: int


def windows_of(passages: Sequence[Passage], tokenizer: Tokenizer) -> list[Window]:
    """The tokenizer must not truncate: a long sentence is cut around its trigger."""

    @cache
    def tokenized(sentence: str) -> tuple[list[int], list[tuple[int, int]]]:
        encoding = tokenizer.encode(sentence)
        return encoding.ids, encoding.offsets

    windows = []
    for passage in passages:
        ids, offsets = tokenized(passage.sentence)
        inside = [index for index, (start, end) in enumerate(offsets) if start < passage.end and end > passage.start]
        first, after = (inside[0], inside[-1] + 1) if inside else (0, 1)
        if len(ids) > _MOST_TOKENS:
            room = _MOST_TOKENS - 2
            start = max(1, min(first - room // 2, len(ids) - 1 - room))
            ids = [ids[0], *ids[start : start + room], ids[-1]]
            first, after = first - start + 1, min(after - start + 1, room + 1)
        windows.append(Window(tuple(ids), first, after))
    return windows
