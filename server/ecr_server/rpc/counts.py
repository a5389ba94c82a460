"""Counts what a request holds while it is still bytes. Parsed, two bytes can become a message of a hundred."""

import sys
from dataclasses import dataclass
from functools import cache

from google.protobuf.descriptor import Descriptor, FieldDescriptor, MethodDescriptor

from ecr import limits
from ecr_server.errors import InvalidRequestError

# By a list's name. It counts all the entries that one message type has under that name, anywhere in a request.
_LIMITS = {
    **dict.fromkeys(("documents", "conversations", "turns"), limits.DOCUMENTS_PER_CALL),
    **dict.fromkeys(("mentions", "mention_ids", "clusters", "items", "changes", "judgements"), limits.POOL_MENTIONS),
    **dict.fromkeys(("sentences", "units"), limits.SENTENCES_PER_CALL),
    "adaptations": limits.ADAPTATIONS_PER_CALL,
    "feedback": limits.FEEDBACK_PER_CALL,
    "options": limits.OPTIONS_PER_CALL,
    "pairs": limits.PAIRS_PER_CALL,
    "pools": limits.POOLS_PER_CALL,
    "prunings": limits.STATES_PER_CALL,
    "targets": limits.TARGETS_PER_CALL,
}
# The low three bits of a field's tag: https://protobuf.dev/programming-guides/encoding/
_VARINT, _WITH_LENGTH = 0, 2
_FIXED_BYTES = {1: 8, 5: 4}
_SHORT_TAGS_OF_VARINTS, _SHORT_TAGS_WITH_LENGTH = (frozenset(range(kind, 128, 8)) for kind in (_VARINT, _WITH_LENGTH))
_NO_LIMIT = sys.maxsize
_LEAST_LIMIT = min(_LIMITS.values())
_NEVER_PACKED = (FieldDescriptor.TYPE_MESSAGE, FieldDescriptor.TYPE_STRING, FieldDescriptor.TYPE_BYTES)


@dataclass(slots=True)
class _Tally:
    """A field that is a message or a list. Any other takes no more room parsed than sent."""

    name: str
    most: int
    left: int  # how many more entries it may have
    inside: dict[int, "_Tally"]  # its message's own, by tag
    packed: bool


def check_counts(body: bytes, method: MethodDescriptor) -> None:
    """Refuses a request that is over a list's limit, or has too many fields of any kind."""
    if len(body) <= 2 * _LEAST_LIMIT:  # an entry takes two bytes or more
        return
    most_fields = limits.FIELDS_PER_UPLOAD if method.client_streaming else limits.FIELDS_PER_CALL
    tallies = _tallies(method.input_type, {})
    for tally in tallies.values():
        if tally.name == "changes":
            room = max(0, limits.UPLOAD_BYTES - len(body)) // limits.UPLOAD_BYTES_PER_CHANGE
            tally.name, tally.most = f"changes, in {len(body):,} bytes,", min(tally.most, room)
            tally.left = tally.most
    try:
        if _count(body, 0, len(body), tallies, most_fields) < 0:
            raise InvalidRequestError(f"the request's fields are over the limit of {most_fields:,}")
    except (LookupError, RecursionError):
        raise InvalidRequestError(f"the request is not a {method.input_type.full_name}") from None


def _limit_of(name: str) -> int:
    return _LIMITS.get(name, limits.ENTRIES_PER_LIST)


def _tallies(descriptor: Descriptor, made: dict[Descriptor, dict[int, _Tally]]) -> dict[int, _Tally]:
    """Messages of one type share their tallies, so a limit holds for the whole request."""
    if descriptor not in made:
        tallies = made[descriptor] = {}
        for tag, name, most, message, packed in _lists_and_messages(descriptor):
            tallies[tag] = _Tally(name, most, most, _tallies(message, made) if message else {}, packed)
    return made[descriptor]


@cache
def _lists_and_messages(descriptor: Descriptor) -> list[tuple[int, str, int, Descriptor | None, bool]]:
    return [
        (
            field.number << 3 | _WITH_LENGTH,
            field.name,
            _limit_of(field.name) if field.is_repeated else _NO_LIMIT,
            field.message_type,
            field.is_repeated and field.type not in _NEVER_PACKED,
        )
        for field in descriptor.fields
        if field.is_repeated or field.message_type
    ]


def _count(body: bytes, at: int, end: int, tallies: dict[int, _Tally], allowed: int) -> int:
    """Returns how many more fields are allowed. This runs for millions of them, so the usual case comes first."""
    while at < end and allowed >= 0:
        allowed -= 1
        tag, length = body[at], body[at + 1]
        if tag in _SHORT_TAGS_WITH_LENGTH and length < 128:
            at += 2
        elif tag in _SHORT_TAGS_OF_VARINTS and length < 128:
            at += 2
            continue
        else:
            tag, length, after = _any_field(body, at)
            allowed -= max(0, after - at - 2)  # a long tag, length or number is slow to read, so it counts for more
            at = after
        if tag in tallies:
            tally = tallies[tag]
            tally.left -= 1
            if tally.left < 0:
                raise InvalidRequestError(f"the request's {tally.name} are over the limit of {tally.most:,}")
            if tally.inside and length:
                allowed = _count(body, at, at + length, tally.inside, allowed)
            elif tally.packed:
                allowed -= length  # a number takes a byte or more
        at += length
    return allowed


def _any_field(body: bytes, at: int) -> tuple[int, int, int]:
    """Its tag, and the length and the start of what remains of it."""
    tag, at = _varint(body, at)
    if tag & 7 in _FIXED_BYTES:
        return tag, _FIXED_BYTES[tag & 7], at
    value, at = _varint(body, at)
    return tag, {_VARINT: 0, _WITH_LENGTH: value}[tag & 7], at


def _varint(body: bytes, at: int) -> tuple[int, int]:
    value = 0
    for place in range(10):
        byte = body[at + place]
        value |= (byte & 127) << (7 * place)
        if byte < 128:
            return value, at + place + 1
    raise LookupError
