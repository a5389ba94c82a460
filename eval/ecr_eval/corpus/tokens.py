"""Builds a document from tokens, for the formats that have no running text."""

from collections.abc import Hashable, Sequence
from itertools import pairwise

from ecr.v1.document_pb2 import Document, Mention, Span
from ecr_eval.corpus.model import CorpusError


class TokenText:
    """Tokens joined by spaces, and sentences by line breaks. A format finds a token again by its own key."""

    def __init__(self) -> None:
        self._words: list[str] = []
        self._starts = [0]  # of each token, and of the next
        self._numbers: dict[Hashable, int] = {}
        self._openers: list[int] = []  # each sentence's first token
        self._sentence: Hashable = object()

    def add(self, key: Hashable, word: str, sentence: Hashable) -> None:
        number = self._numbers[key] = len(self._words)
        if sentence != self._sentence:
            self._openers.append(number)
            self._sentence = sentence
        self._words.append(word)
        self._starts.append(self._starts[-1] + len(word) + 1)

    def mention(self, place: str, mention_id: str, keys: Sequence[Hashable]) -> Mention:
        if not keys:
            raise CorpusError(f"{place}: mention {mention_id!r}: empty trigger")
        try:
            numbers = sorted({self._numbers[key] for key in keys})
        except KeyError as error:
            raise CorpusError(f"{place}: mention {mention_id!r}: token {error} is outside the text") from None
        has_gap = numbers[-1] - numbers[0] + 1 != len(numbers)
        return Mention(
            id=mention_id,
            start=self._starts[numbers[0]],
            end=self._starts[numbers[-1] + 1] - 1,
            trigger=" ".join(self._words[number] for number in numbers) if has_gap else "",
        )

    def document(self, document_id: str, mentions: Sequence[Mention]) -> Document:
        bounds = list(pairwise([*self._openers, len(self._words)]))
        text = "\n".join(" ".join(self._words[first:after]) for first, after in bounds)
        sentences = [Span(start=self._starts[first], end=self._starts[after] - 1) for first, after in bounds]
        return Document(id=document_id, text=text, sentences=sentences, mentions=mentions)
