"""Builds a document from tokens, for the formats that have no running text."""

from collections.abc import Hashable, Sequence

from ecr.v1.document_pb2 import Document, Mention, Span
from ecr_eval.corpus.model import CorpusError


class TokenText:
    """Tokens joined by spaces, and sentences by line breaks. A format finds a token again by its own key."""

    def __init__(self) -> None:
        self._words: list[str] = []
        self._spans: list[tuple[int, int]] = []
        self._numbers: dict[Hashable, int] = {}
        self._pieces: list[str] = []
        self._sentences: list[Span] = []
        self._sentence: Hashable = None
        self._length = 0

    def add(self, key: Hashable, word: str, sentence: Hashable) -> None:
        opens_sentence = not self._sentences or sentence != self._sentence
        gap = "" if not self._words else "\n" if opens_sentence else " "
        start = self._length + len(gap)
        self._length = start + len(word)
        if opens_sentence:
            self._sentences.append(Span(start=start))
            self._sentence = sentence
        self._sentences[-1].end = self._length
        self._numbers[key] = len(self._words)
        self._words.append(word)
        self._spans.append((start, self._length))
        self._pieces.append(gap + word)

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
            start=self._spans[numbers[0]][0],
            end=self._spans[numbers[-1]][1],
            trigger=" ".join(self._words[number] for number in numbers) if has_gap else "",
        )

    def document(self, document_id: str, mentions: Sequence[Mention]) -> Document:
        return Document(id=document_id, text="".join(self._pieces), sentences=self._sentences, mentions=mentions)
