"""A ranking, and learning from the answers to it."""

from collections.abc import Iterable

from ecr.v1 import ranking_pb2 as pb
from ecr_client.errors import InvalidRequestError


class Ranking(list[pb.Candidate]):
    """The candidates, best first. `new_event` is the probability of none of the known events, if the ranker has one."""

    def __init__(self, candidates: Iterable[pb.Candidate], belief: pb.Belief | None = None) -> None:
        super().__init__(candidates)
        self.new_event = belief.new_event if belief else None
        self.evidence = belief.evidence if belief else b""
        self.places = {candidate.cluster_id: place for place, candidate in enumerate(self)} if self.evidence else {}


class Adaptation:
    """What `learned` has learned of one corpus. Pass it to each `rank` call, one at a time, and tell it the answers.

    `bytes(adaptation)` saves it, and `Adaptation(saved)` restores it.
    """

    def __init__(self, saved: bytes = b"") -> None:
        self._message = pb.Adaptation.FromString(saved)

    def __bytes__(self) -> bytes:
        return self._message.SerializeToString()

    def learn(self, ranking: Ranking, *, accepted: str | None = None, rejected: Iterable[str] = ()) -> None:
        """Takes the cluster ids that got a yes and a no. Call it for every target, also one with no candidates."""
        if not ranking.evidence:
            return  # a ranker that does not adapt
        try:
            places = [ranking.places[cluster_id] for cluster_id in dict.fromkeys(rejected)]
            place = None if accepted is None else ranking.places[accepted]
        except KeyError as error:
            raise InvalidRequestError(f"cluster {error} is not a candidate of this ranking") from None
        if place in places:
            raise InvalidRequestError(f"cluster {accepted!r} is both accepted and rejected")
        self._message.feedback.add(evidence=ranking.evidence, rejected=places, accepted=place)

    def message(self) -> pb.Adaptation:
        return pb.Adaptation(state=self._message.state, feedback=self._message.feedback)

    def advance(self, sent: pb.Adaptation, state: bytes) -> None:
        """Replaces what was sent by the state that the server made of it, unless another call has done so."""
        if self._message.state == sent.state:
            self._message = pb.Adaptation(state=state, feedback=self._message.feedback[len(sent.feedback) :])
