"""Tunes a low-rank adapter on a hub encoder, so that the triggers of one event get similar vectors."""

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import nn
from torch.nn import functional

from ecr_server.ranking.passages import Passage
from ecr_server.ranking.rankers.windows import Window, windows_of
from ecr_server.training.adapted_encoder import AdaptedEncoder, Adapter
from ecr_server.training.learned.recipe import Tuning

_SENTENCES_PER_STEP = 32
_TOKENS_PER_FORWARD = 400
_SHARPNESS = 15.0
_WARM_UP_STEPS = 20


class Examples(NamedTuple):
    """The mentions of one topic."""

    corpus: int
    passages: Sequence[Passage]
    gold: Sequence[int]


class _Step(NamedTuple):
    windows: list[Window]
    gold: list[int]


def tune(topics: Sequence[Examples], recipe: Tuning, threads: int, start: Adapter | None = None) -> Adapter:
    """With `start`, it goes on from that adapter, and the result includes it."""
    torch.set_num_threads(threads)
    encoder = AdaptedEncoder(recipe.encoder, recipe.rank, recipe.seed, start=start)
    steps = _steps(topics, encoder.tokenizer, recipe)
    new_event = nn.Parameter(torch.tensor(0.5))  # the similarity that "a new event" competes with
    weights = encoder.trained_weights()
    optimizer = torch.optim.AdamW([*weights, new_event], recipe.learning_rate)
    for number, step in enumerate(steps):
        rate = recipe.learning_rate * min((number + 1) / _WARM_UP_STEPS, 1) * (1 - number / len(steps))
        optimizer.param_groups[0]["lr"] = rate
        optimizer.zero_grad()
        vectors = _trigger_vectors(encoder, step.windows)
        torch.autograd.backward(_loss((vectors @ vectors.T - new_event) * _SHARPNESS, torch.tensor(step.gold)))
        nn.utils.clip_grad_norm_(weights, 1.0)
        optimizer.step()
    return _summed([start, encoder.adapter()]) if start else encoder.adapter()


def averaged(adapters: Sequence[Adapter]) -> Adapter:
    """The adapter whose change to the weights is the mean of theirs."""
    return {
        name: part / np.float32(len(adapters) if name.endswith(".up") else 1)
        for name, part in _summed(adapters).items()
    }


def _summed(adapters: Sequence[Adapter]) -> Adapter:
    return {
        name: np.concatenate([adapter[name] for adapter in adapters], axis=name.endswith(".up") * 1, dtype=np.float32)
        for name in adapters[0]
    }


def _steps(topics: Sequence[Examples], tokenizer: Tokenizer, recipe: Tuning) -> list[_Step]:
    generator = random.Random(recipe.seed)
    steps = []
    for corpus in sorted({topic.corpus for topic in topics}):
        whole_topics = [_Step(windows_of(t.passages, tokenizer), list(t.gold)) for t in topics if t.corpus == corpus]
        budget = min(recipe.passes * sum(map(_token_count, whole_topics)), recipe.tokens_per_corpus)
        while budget > 0:
            one_pass = [step for topic in whole_topics for step in _parts(topic, generator)]
            for step in generator.sample(one_pass, len(one_pass)):
                if budget > 0:
                    steps.append(step)
                    budget -= _token_count(step)
    return generator.sample(steps, len(steps))


def _token_count(step: _Step) -> int:
    return sum(map(len, {window.tokens for window in step.windows}))


def _parts(topic: _Step, generator: random.Random) -> Iterator[_Step]:
    """Splits a topic by sentence. Runs of up to three sentences of one cluster stay together, to give positives."""
    by_sentence: dict[tuple[int, ...], list[int]] = {}
    for number, window in enumerate(topic.windows):
        by_sentence.setdefault(window.tokens, []).append(number)
    sentences = generator.sample(list(by_sentence.values()), len(by_sentence))
    sentences.sort(key=lambda mentions: topic.gold[generator.choice(mentions)])
    runs = [sentences[start : start + 3] for start in range(0, len(sentences), 3)]
    generator.shuffle(runs)
    count = -(-len(sentences) // _SENTENCES_PER_STEP)
    for part in range(count):
        numbers = [number for run in runs[part::count] for mentions in run for number in mentions]
        yield _Step([topic.windows[number] for number in numbers], [topic.gold[number] for number in numbers])


def _trigger_vectors(encoder: AdaptedEncoder, windows: Sequence[Window]) -> torch.Tensor:
    waiting = sorted(dict.fromkeys(window.tokens for window in windows), key=len, reverse=True)
    hidden: dict[tuple[int, ...], torch.Tensor] = {}
    while waiting:
        longest = len(waiting[0])
        batch = [tokens for tokens in waiting[: max(1, _TOKENS_PER_FORWARD // longest)] if 2 * len(tokens) > longest]
        waiting = waiting[len(batch) :]
        hidden.update(zip(batch, encoder.states(batch), strict=True))
    return functional.normalize(torch.stack([hidden[w.tokens][w.first : w.after].mean(0) for w in windows]))


def _loss(logits: torch.Tensor, gold: torch.Tensor) -> torch.Tensor:
    """Each coreferent mention must beat all the others and "a new event", which in turn must beat the others."""
    same = gold[:, None] == gold
    positive = same & ~torch.eye(len(gold), dtype=torch.bool)
    rivals = functional.softplus(logits.masked_fill(same, -1e4).logsumexp(1, keepdim=True))
    missed = (functional.softplus(rivals - logits) * positive).sum(1) / positive.sum(1).clamp(min=1)
    return (missed + rivals[:, 0] / 2).mean()
