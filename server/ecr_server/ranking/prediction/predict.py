"""From a pool's links and people's decisions to its clusters, its best questions, and its expected errors."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ecr.v1.ranking_pb2 import ExpectedErrors, LinkQuestion, MentionPair
from ecr_server.inference.arrays import Doubles, Ints
from ecr_server.ranking.prediction.block import MOST_QUESTIONS, Clustered, Known, Question, cluster
from ecr_server.ranking.prediction.decisions import Decision, Facts
from ecr_server.ranking.prediction.links import Links
from ecr_server.rpc.cancellation import stop_if_cancelled

_LARGEST_BLOCK = 500  # a block is a full matrix, so a larger pool is cut where its links are weakest
_CUTS = 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97


class Predicted(NamedTuple):
    """ranking.proto's PredictResponse describes the fields."""

    labels: Ints
    probabilities: Doubles
    model_labelled: NDArray[np.bool_]
    questions: list[Question]
    errors: ExpectedErrors

    def link_questions(self, ids: Sequence[str]) -> list[LinkQuestion]:
        return [
            LinkQuestion(pair=MentionPair(first_id=ids[later], second_id=ids[earlier]), gain=gain)
            for gain, later, earlier in self.questions
        ]


def predict(links: Links, decisions: Sequence[Decision]) -> Predicted:
    size = links.probabilities.shape[0]
    facts = Facts(size, decisions)
    labels, probabilities, errors = np.arange(size), np.ones(size), np.zeros(3)
    questions: list[Question] = []
    for mentions, clustered in _clustered_blocks(links, facts):
        labels[mentions], probabilities[mentions] = mentions[clustered.labels], clustered.probabilities
        questions += [Question(gain, int(mentions[a]), int(mentions[b])) for gain, a, b in clustered.questions]
        errors += clustered.errors
    # A person stands behind a mention that they have tied to an earlier one, or to the others if it is the first.
    is_first = labels == np.arange(size)
    leads_group = np.zeros(size, bool)
    leads_group[np.unique(facts.groups, return_index=True)[1]] = True
    model_labelled = leads_group & ~(is_first & facts.is_named)
    edits, b_cubed, ceaf_e = errors.tolist()
    expected = ExpectedErrors(mentions=size, clusters=int(is_first.sum()), edits=edits, b_cubed=b_cubed, ceaf_e=ceaf_e)
    return Predicted(labels, probabilities, model_labelled, sorted(questions, reverse=True)[:MOST_QUESTIONS], expected)


def _clustered_blocks(links: Links, facts: Facts) -> Iterator[tuple[Ints, Clustered]]:
    block_of = _blocks(links, facts)
    about: dict[int, list[tuple[int, int, bool | None]]] = defaultdict(list)
    for first, second, same in facts.answers:
        if block_of[first] == block_of[second]:
            about[int(block_of[first])].append((first, second, same))
    decided = {*about, *block_of[facts.is_named].tolist(), *block_of[list(facts.sides)].tolist()}
    order = np.argsort(block_of, kind="stable")
    done: dict[Hashable, Clustered] = {}
    for mentions in np.split(order, np.flatnonzero(np.diff(block_of[order])) + 1):
        if len(mentions) > 1:
            block = int(block_of[mentions[0]])
            key = mentions.tobytes(), block in decided and (facts.about(mentions), *about[block])
            done[key] = links.clustered.get(key) or _cluster(links, mentions, facts, about[block])
            yield mentions, done[key]
    links.clustered = done


def _cluster(links: Links, mentions: Ints, facts: Facts, answers: Sequence[tuple[int, int, bool | None]]) -> Clustered:
    stop_if_cancelled()
    is_whole = len(mentions) == len(facts.groups)
    probabilities = (links.probabilities if is_whole else links.probabilities[mentions][:, mentions]).toarray()
    np.fill_diagonal(probabilities, 1)
    place = dict(zip(mentions.tolist(), range(len(mentions)), strict=True))
    given = [(place[first], place[second], same) for first, second, same in answers if same is not None]
    skipped = [(place[first], place[second]) for first, second, same in answers if same is None]
    known = Known(facts.groups[mentions], facts.apart_among(mentions), given, skipped)
    return cluster(probabilities.astype(np.float64), known)


def _blocks(links: Links, facts: Facts) -> Ints:
    """A number for each mention. Those that are known to be of one event are always in one block."""
    if (size := len(facts.groups)) <= _LARGEST_BLOCK:
        return np.zeros(size, np.intp)
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    edges = links.probabilities.tocoo()
    kept = edges.row < edges.col
    ends, strengths = facts.groups[np.array([edges.row[kept], edges.col[kept]])], edges.data[kept]
    block_of, too_large = np.zeros(size, np.intp), np.ones(size, bool)
    for cut in _CUTS:
        kept = (strengths > cut) & too_large[ends[0]] & (block_of[ends[0]] == block_of[ends[1]])
        ends, strengths = ends[:, kept], strengths[kept]
        parts = connected_components(coo_array((strengths, (ends[0], ends[1])), (size, size)), directed=False)[1]
        block_of[too_large] = (block_of.max() + 1 + parts[facts.groups])[too_large]
        if not (too_large := np.bincount(block_of)[block_of] > _LARGEST_BLOCK).any():
            return block_of
    # What is left is thousands of mentions that are all but the same. It is cut into runs.
    places = np.zeros(size, np.intp)
    places[np.argsort(np.where(too_large, block_of, block_of.max() + 1), kind="stable")] = np.arange(size)
    runs = block_of.max() + 1 + block_of * size + places[facts.groups] // (4 * _LARGEST_BLOCK)
    return np.where(too_large, runs, block_of)
