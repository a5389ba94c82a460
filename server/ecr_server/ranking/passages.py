"""Finds the sentence around each mention."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import sentencex

from ecr.documents import trigger_of
from ecr.language import ENGLISH, MIXED, language_of_text
from ecr.sentences import REACH, SentenceCuts
from ecr.v1.document_pb2 import Document
from ecr_server.rpc.cancellation import stop_if_cancelled

# An overlong sentence is cut at fixed places, and not at a distance from each trigger, so neighbours share a piece.
_STRIDE = 900
_OVERLAP = 300
_LEAST_CONTEXT = 100


class Passage(NamedTuple):
    """A mention in its sentence: all that the sentence-level rankers see of it."""

    trigger: str
    sentence: str
    start: int  # of the trigger, within the sentence
    end: int


def passages_of(document: Document, language: str) -> Iterator[Passage]:
    """The mentions of one sentence share its string, so the passages take about as much room as the text."""
    if not document.mentions:
        return
    text = document.text
    cuts, sentences = SentenceCuts(text, sentences_of(document, language)), dict[tuple[int, int], str]()
    for mention in document.mentions:
        stop_if_cancelled()
        start, end = mention.start, mention.end
        left, right = cuts.around(start, end)
        if right - left > REACH:
            piece_start = start // _STRIDE * _STRIDE
            piece_end = piece_start + _STRIDE + _OVERLAP
            if end + _LEAST_CONTEXT > piece_end:
                piece_end += _STRIDE
            left, right = max(left, piece_start - _OVERLAP), min(right, piece_end)
        left, right = start - len(text[left:start].lstrip()), end + len(text[end:right].rstrip())
        sentence = sentences.setdefault((left, right), text[left:right])
        yield Passage(trigger_of(text, mention), sentence, start - left, end - left)


def sentences_of(document: Document, language: str) -> list[tuple[int, int]]:
    return [(span.start, span.end) for span in document.sentences] or _split(document.text, language)


def _split(text: str, language: str) -> list[tuple[int, int]]:
    if language == MIXED:
        language = language_of_text(text) or ENGLISH
    # Headlines end in a line break and no full stop.
    return [
        (line.start() + sentence["start_index"], line.start() + sentence["end_index"])
        for line in re.finditer(r"[^\n]{1,20000}", text)
        for sentence in sentencex.get_sentence_boundaries(language, line[0])
    ]
