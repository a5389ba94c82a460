"""What people have decided about a pool's mentions, with the contradictions settled."""

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ecr_server.inference.arrays import Ints

Groups = Sequence[Sequence[int]]


class Decision(NamedTuple):
    together: Groups = ()  # the mentions of each group are of one event
    apart: Groups = ()  # no mention of one group is of the event of a mention of another
    answer: tuple[int, int, bool | None] | None = None  # if it was one, about two mentions; None: they could not tell

    @classmethod
    def of_answer(cls, first: int, second: int, same: bool | None) -> "Decision":
        return cls([[first, second]] * (same is True), [[first], [second]] * (same is False), (first, second, same))


class Facts:
    """Of two decisions that contradict each other, the later one holds."""

    def __init__(self, size: int, decisions: Sequence[Decision]) -> None:
        self._members: dict[int, list[int]] = {}  # of each group with several
        # For a group, by the number of each decision that keeps it apart from others: which side it is on.
        self.sides: dict[int, dict[int, int]] = {}
        # Of the mentions that are known to be of one event. Each has a member's number.
        self.groups: Ints = np.arange(size)
        self.is_named = np.zeros(size, bool)  # a person or a file has said which event it is of
        for number, decision in reversed(list(enumerate(decisions))):
            for mentions in decision.together:
                self._join(mentions)
                self.is_named[list(mentions)] = True
            for side, mentions in enumerate(decision.apart):
                for group in self._groups_of(mentions):
                    self.sides.setdefault(group, {}).setdefault(number, side)
        answers = filter(None, (decision.answer for decision in decisions))
        self.answers = [(a, b, same) for a, b, same in answers if same in (None, self.groups[a] == self.groups[b])]

    def about(self, mentions: Ints) -> Hashable:
        """Equal as long as the facts about these mentions stay the same."""
        groups = self.groups[mentions]
        return groups.tobytes(), *((group, *self.sides[group].items()) for group in self.sides.keys() & groups.tolist())

    def apart_among(self, mentions: Ints) -> NDArray[np.bool_]:
        """[mention, mention]."""
        groups, place = np.unique(self.groups[mentions], return_inverse=True)
        by_decision: dict[int, list[tuple[int, int]]] = {}
        for number, group in enumerate(groups.tolist()):
            for decision, side in self.sides.get(group, {}).items():
                by_decision.setdefault(decision, []).append((number, side))
        apart = np.zeros((len(groups), len(groups)), bool)
        for on_sides in by_decision.values():
            numbers, sides = np.array(on_sides).T
            apart[np.ix_(numbers, numbers)] |= sides[:, None] != sides
        return apart[np.ix_(place, place)]

    def _groups_of(self, mentions: Iterable[int]) -> list[int]:
        return list(dict.fromkeys(self.groups[list(mentions)].tolist()))

    def _join(self, mentions: Sequence[int]) -> None:
        """As far as later decisions allow."""
        joined: list[int] = []
        for group in self._groups_of(mentions):
            if (fitting := next((other for other in joined if not self._are_apart(group, other)), None)) is None:
                joined.append(group)
                continue
            self.groups[members := self._members.pop(group, [group])] = fitting
            self._members.setdefault(fitting, [fitting]).extend(members)
            if sides := self.sides.pop(group, None):
                self.sides.setdefault(fitting, {}).update(sides)

    def _are_apart(self, one: int, other: int) -> bool:
        theirs = self.sides.get(other, {})
        return any(theirs.get(number, side) != side for number, side in self.sides.get(one, {}).items())
