"""A text as the runs of words that the trigger model tags. Training and serving both use this code."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tokenizers import Tokenizer

from ecr_server.inference.encoder import Reading, Span

OUTSIDE, BEGINS, INSIDE = TAGS = range(3)

# Marks stand alone, so that raw text and a tokenised corpus look alike to the model.
_WORD = re.compile(r"\w{1,100}|\S")
_MOST_WORDS = 80  # in a run
_MOST_WORD_TOKENS = 6  # with the above, a run fits an encoder's 512 positions


class Run(NamedTuple):
    """A sentence, or a piece of a long one."""

    places: list[tuple[int, int]]  # of each word in the text
    reading: Reading  # with a span for each word


class RunMaker:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._first, *_, self._last = tokenizer.encode("").ids

    def __call__(self, text: str, sentences: Sequence[tuple[int, int]]) -> Iterator[Run]:
        for start, end in sentences:
            words = list(_WORD.finditer(text, start, end))
            pieces = -(-len(words) // _MOST_WORDS)
            for piece in range(pieces):
                yield self._run(words[piece * len(words) // pieces : (piece + 1) * len(words) // pieces])

    def _run(self, words: Sequence[re.Match[str]]) -> Run:
        encoding = self._tokenizer.encode(
            [f" {word[0]}" for word in words], is_pretokenized=True, add_special_tokens=False
        )
        of_words: list[list[int]] = [[] for _ in words]
        for token, word in zip(encoding.ids, encoding.word_ids, strict=True):
            of_words[word or 0].append(token)
        tokens, spans = [self._first], []
        for of_word in of_words:
            spans.append(Span(len(tokens), len(tokens) + min(len(of_word), _MOST_WORD_TOKENS)))
            tokens += of_word[:_MOST_WORD_TOKENS]
        return Run([word.span() for word in words], Reading((*tokens, self._last), tuple(spans)))
