"""Features of a target with each mention of its neighbourhood. Training and serving both use this code."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ecr_server.inference.arrays import Floats, Ints
from ecr_server.ranking.rankers.learned.cluster_features import Among, ScoredPairs
from ecr_server.ranking.rankers.learned.network import Network
from ecr_server.ranking.rankers.learned.profile import Profile
from ecr_server.ranking.rankers.learned.search import SearchIndex, nearest
from ecr_server.ranking.rankers.learned.vectors import unit
from ecr_server.rpc.cancellation import stop_if_cancelled

WHOLE_POOL = 400  # up to this size, every mention's neighbourhood is the pool

SHORTLIST = 160
_LOOK_AHEAD = 64
_SHARPNESS = 15.0
_LIKELY = 0.6  # the trigger similarity at which a pair is about as likely as not to corefer


class PairFeatures:
    """The features of one pool's pairs."""

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        self.is_whole = len(profile) <= WHOLE_POOL
        self._source = (
            Neighbourhood(profile, np.arange(len(profile))) if self.is_whole else SearchIndex(profile.vectors)
        )

    def of(self, target: int, known: Ints) -> tuple["Neighbourhood", dict[str, Floats]]:
        """The target's neighbourhood, and the features by name with a row for each of its mentions."""
        neighbourhood = self._neighbourhood(target, known)
        columns, shape = neighbourhood.features(np.array([target])), (1, len(neighbourhood.members))
        return neighbourhood, {
            name: np.broadcast_to(column, shape)[0].astype(np.float32) for name, column in columns.items()
        }

    def scored(self, network: Network, targets: Sequence[int], known: Ints) -> list[ScoredPairs]:
        """Unless the pool is taken whole, it must be one target, and `known` helps to choose its neighbourhood."""
        stop_if_cancelled()
        neighbourhood = self._neighbourhood(targets[0], known)
        members, columns = neighbourhood.members, neighbourhood.features(np.array(targets))
        features = np.empty((len(network.inputs), len(targets), len(members)), np.float32)
        for number, name in enumerate(network.inputs):
            features[number] = columns[name]
        logits = network(features.reshape(len(features), -1).T).reshape(len(targets), -1)
        return [
            ScoredPairs(members, neighbourhood.among, network.inputs, features[:, row].T, logits[row])
            for row in range(len(targets))
        ]

    def _neighbourhood(self, target: int, known: Ints) -> "Neighbourhood":
        source = self._source
        return (
            Neighbourhood(self.profile, _shortlist(source, target, known), target)
            if isinstance(source, SearchIndex)
            else source
        )


def _shortlist(index: SearchIndex, target: int, known: Ints) -> Ints:
    """A neighbourhood in a large pool: the target, the nearest known mentions, and the nearest of those to come."""
    similarities = index.similarities(target)
    to_come = np.ones(len(similarities), bool)
    to_come[known] = to_come[target] = False
    parts = nearest(similarities, known, SHORTLIST), nearest(similarities, np.flatnonzero(to_come), _LOOK_AHEAD)
    return np.unique(np.concatenate([[target], *parts]))


class Neighbourhood:
    """Some mentions of a pool, in a cluster yet or not, with the similarities among them."""

    def __init__(self, profile: Profile, members: Ints, target: int | None = None) -> None:
        """With a target, only that one's features can be asked for."""
        self.members = members
        self._profile = profile
        self._document = profile.document[members]
        vectors = {f"{name} vector": table.unit_vectors(members) for name, table in profile.vectors.items()}
        vectors |= {f"{name}, centred": unit(rows - rows.mean(axis=0)) for name, rows in vectors.items()}
        triggers = vectors["trigger vector"]
        similarity = triggers @ triggers.T
        self._others = np.where(np.eye(len(members), dtype=bool), np.float32(0), similarity)
        affinity = 1 / (1 + np.exp((_LIKELY - similarity) * _SHARPNESS))
        # A mention blended with its likely partners stands for its event better than it does alone.
        vectors["ahead: blended vector"] = unit(affinity @ triggers)
        vectors["ahead: blended sentence"] = unit(affinity @ vectors["sentence vector, centred"])
        vectors["ahead: shared partners"] = unit(affinity)
        self._targets = members if target is None else np.array([target])
        rows = members.searchsorted(self._targets)
        self._cosines = {
            name: (matrix if target is None else matrix[rows]) @ matrix.T for name, matrix in vectors.items()
        }
        elsewhere = self._document[:, None] != self._document
        self.among = Among(affinity * ~np.eye(len(members), dtype=bool), self._document)
        self._traits = {
            **{name: values[members] for name, values in profile.traits.items()},
            "ahead: best similarity": self._others.max(axis=1),
            "ahead: best similarity elsewhere": (similarity * elsewhere).max(axis=1),
            "ahead: partners": np.log(affinity.sum(axis=1)),
            "ahead: partners elsewhere": np.log1p((affinity * elsewhere).sum(axis=1)),
            "ahead: mean similarity": self._others.mean(axis=1),
        }

    def features(self, targets: Ints) -> dict[str, NDArray[Any]]:
        """Arrays by name that broadcast to [target, member]. The targets must be members."""
        profile, members, others = self._profile, self.members, self._others
        places, rows = members.searchsorted(targets), self._targets.searchsorted(targets)
        of_targets = targets[:, None]
        same_document = self._document == profile.document[of_targets]
        columns: dict[str, NDArray[Any]] = {
            **{name: cosines[rows] for name, cosines in self._cosines.items()},
            **{name: terms.cosines(targets, members) for name, terms in profile.terms.items()},
            "same document": same_document,
            "same sentence": same_document & (profile.sentence_offset[members] == profile.sentence_offset[of_targets]),
            "nearness": same_document / np.log(3 + np.abs(profile.offset[members] - profile.offset[of_targets]) / 10),
        }
        bounds = columns["trigger vector"] + 1e-4
        hops, for_target, for_other = np.empty((3, *bounds.shape), np.float32)
        for number, (to_target, bound) in enumerate(zip(others[places], bounds, strict=True)):
            # `others` is symmetric, and NumPy is much quicker down its columns than along its rows.
            np.maximum.reduce(np.minimum(others, to_target[:, None]), out=hops[number])
            for_target[number] = len(members) - np.sort(to_target).searchsorted(bound, "right")
            for_other[number] = np.add.reduce((others > bound).view(np.uint8), dtype=np.uint16)
        columns["ahead: best two hops"] = hops
        columns["ahead: rank for target"], columns["ahead: rank for other"] = np.log1p(for_target), np.log1p(for_other)
        for name, has in profile.has_terms.items():
            columns[f"{name} differ"] = has[of_targets] & has[members] & (columns[name] == 0)
        for name, values in self._traits.items():
            columns[f"{name} of other"], columns[f"{name} of target"] = values, values[places, None]
        return columns
