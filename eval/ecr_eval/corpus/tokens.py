"""Builds a document from tokens, for the formats that have no running text."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import accumulate, groupby, pairwise

from ecr.v1.document_pb2 import Document, Mention, Span
from ecr_eval.corpus.model import CorpusError


class TokenText:
    """Tokens joined by spaces, and sentences by line breaks. A format finds a token again by its own key."""

    def __init__(self, keys: Iterable[Hashable], words: Sequence[str], sentences: Iterable[Hashable]) -> None:
        """Each has one item for each token."""
        self._words = words
        self._numbers = dict(zip(keys, range(len(words)), strict=True))
        self._starts = [0, *accumulate([len(word) + 1 for word in words])]  # of each token, and of the next
        self._sentences = list(pairwise([0, *accumulate(len(list(own)) for _, own in groupby(sentences))]))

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
        text = "\n".join(" ".join(self._words[first:after]) for first, after in self._sentences)
        sentences = [Span(start=self._starts[first], end=self._starts[after] - 1) for first, after in self._sentences]
        return Document(id=document_id, text=text, sentences=sentences, mentions=mentions)
