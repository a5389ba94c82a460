"""The costliest requests that the limits allow, and floods that they do not. benchmarks/load.py times them."""

import itertools
import string
from contextlib import contextmanager

import grpc
import numpy as np

from ecr import limits
from ecr.v1 import annotation_pb2 as annotation
from ecr.v1 import ranking_pb2 as ranking
from ecr.v1.document_pb2 import Document
from servers import path_of

MEMORY_BYTES = 4 << 30
ROOM = limits.MESSAGE_BYTES - 1000  # leaves some for the fields around the large one


@contextmanager
def sender(address, token):
    """Gives a function that makes a call from bytes, in as many messages as they need, and returns its status."""

    def send(name, body, timeout=1800):
        parts = (body[start : start + limits.MESSAGE_BYTES] for start in range(0, len(body), limits.MESSAGE_BYTES))
        try:
            channel.stream_unary(path_of(name))(parts, metadata=[("authorization", f"Bearer {token}")], timeout=timeout)
        except grpc.RpcError as error:
            return error.code().name
        return "OK"

    with grpc.insecure_channel(address, [("grpc.max_receive_message_length", -1)]) as channel:
        yield send


def field(number, content):
    """A message or a string as it is on the wire. Joining bytes is much quicker than building millions of messages."""

    def varint(value):
        return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)

    return varint(number << 3 | 2) + varint(len(content)) + content


def lists_of(descriptor, above=()):
    """The path of fields to each list in a message, at any depth."""
    for member in descriptor.fields:
        if member in above:
            continue
        if member.is_repeated:
            yield (*above, member)
        if member.message_type:
            yield from lists_of(member.message_type, (*above, member))


def flood(path, size=ROOM):
    """A request of that many bytes, which holds nothing but empty entries of one list."""
    entry = field(path[-1].number, b"")
    body = entry * (size // len(entry))
    for parent in reversed(path[:-1]):
        body = field(parent.number, body)
    return body


def long_document(name="d", characters=limits.DOCUMENT_CHARACTERS, mentions=50_000, width=3, first_word=0):
    """No full stop, and no word twice."""
    words = itertools.product(string.ascii_lowercase, repeat=5)
    text = " ".join(map("".join, itertools.islice(words, first_word, first_word + characters // 6)))
    document = Document(id=name, text=text)
    for number in range(mentions):
        start = number * (len(text) - width) // mentions // 6 * 6
        document.mentions.add(id=f"{name}.{number}", start=start, end=start + width)
    return document


def short_documents(count, padding=0):
    for number in range(count):
        name = f"{number:x}"
        yield Document(
            id=name, text=f"Fire {name}{'.' * padding}", sentences=[{"end": 5}], mentions=[{"id": name, "end": 4}]
        )


def prepare(documents, ranker="lemma"):
    return ranking.PrepareRequest(ranker={"name": ranker}, pools=[{"documents": documents}])


def most_text():
    size = limits.DOCUMENT_CHARACTERS
    return prepare(long_document(f"{n}", mentions=16_000, first_word=n * size // 6) for n in range(28))


def most_pairs():
    pool = {"documents": [long_document(mentions=100_000)]}
    pairs = ({"first_id": f"d.{n // 10}", "second_id": f"d.{n % 99_991}"} for n in range(limits.PAIRS_PER_CALL))
    return ranking.ScorePairsRequest(ranker={"name": "random"}, pool=pool, pairs=pairs)


def most_clusters():
    document = long_document(mentions=limits.POOL_MENTIONS)
    target, *known = (mention.id for mention in document.mentions)
    clusters = ({"id": name, "mention_ids": [name]} for name in known)
    return ranking.RankRequest(
        ranker={"name": "lemma"}, pool={"documents": [document]}, target_id=target, clusters=clusters
    )


def batch(mentions, targets, numbers, ranker="lemma"):
    """Each target has the same row of cluster numbers in the most states."""
    clusters = np.tile(np.array(numbers, np.int32), limits.STATES_PER_CALL).tobytes()
    return ranking.RankBatchRequest(
        ranker={"name": ranker},
        pools=[{"documents": [long_document(characters=60_000, mentions=mentions)]}],
        prunings=[{}] * limits.STATES_PER_CALL,
        targets=[{"target": mentions - 1, "clusters": clusters}] * targets,
    )


def same_words(name, mentions):
    """So that there is next to nothing to encode."""
    return Document(id=name, text="Fire.", mentions=({"id": f"{name}.{n}", "end": 4} for n in range(mentions)))


def small_pools():
    """Of the size for which `learned` keeps the most for each mention."""
    pools = ({"documents": [same_words(f"{number}", 400)]} for number in range(limits.POOL_MENTIONS // 400))
    return ranking.PrepareRequest(ranker={"name": "learned"}, pools=pools)


def most_documents_of_a_project():
    count = limits.FIELDS_PER_CALL // 7 - 1  # each has seven fields
    documents = ({"document": one, "topic": one.id[:3]} for one in short_documents(count))
    return annotation.AddDocumentsRequest(project="events", documents=documents)


def upload(documents):
    changes = ({"add_document": {"document": one, "topic": one.id[:3]}} for one in documents)
    return annotation.UpdateProjectRequest(project="upload", request_id="1", changes=changes)


def chinese_documents(size):
    text = "地震发生。" * (limits.DOCUMENT_CHARACTERS // 5)
    for number in range(size // len(text.encode())):
        yield Document(id=f"{number}", text=text, mentions=[{"id": f"{number}", "end": 2}])


def most_units():
    turns = [{"units": ["a", "b"]}] * 1000
    items = [
        {"kind": "single_turn", "first": {"turn": n}, "second": {"turn": n, "first": 1, "last": 1}} for n in range(250)
    ]
    conversations = (
        {"id": f"{number}", "turns": turns, "items": [item | {"id": f"{number}.{n}"} for n, item in enumerate(items)]}
        for number in range(limits.SENTENCES_PER_CALL // 2000)
    )
    return annotation.AddConversationsRequest(project="talk", conversations=conversations)


def project_for(request):
    """The request that makes the project that this one needs, if it needs one."""
    if not hasattr(request, "project"):
        return None
    settings = {"discourse": {}} if request.project == "talk" else {"ranker": {"name": "lemma"}}
    return annotation.CreateProjectRequest(project=request.project, settings=settings)


# The call, and what builds its request.
LARGEST = {
    "one document, 50,000 mentions": ("Prepare", lambda: prepare([long_document()])),
    "most documents": ("Prepare", lambda: prepare(short_documents(limits.DOCUMENTS_PER_CALL))),
    "most text": ("Prepare", most_text),
    "most text in triggers": (
        "Prepare",
        lambda: prepare([long_document(mentions=limits.POOL_TRIGGER_CHARACTERS // 1000, width=1000)]),
    ),
    "most pairs": ("ScorePairs", most_pairs),
    "most clusters": ("Rank", most_clusters),
    "most states of one target": ("RankBatch", lambda: batch(62_001, 1, range(62_000))),
    "most states and targets": ("RankBatch", lambda: batch(7, limits.TARGETS_PER_CALL, range(6))),
    "most states and targets, `learned`": ("RankBatch", lambda: batch(7, limits.TARGETS_PER_CALL, range(6), "learned")),
    "most mentions, all alike, `learned`": (
        "Prepare",
        lambda: prepare([same_words("d", limits.POOL_MENTIONS)], "learned"),
    ),
    "most small pools, `learned`": ("Prepare", small_pools),
    "most documents for a project": ("AddDocuments", most_documents_of_a_project),
    "upload of the most text": ("UpdateProject", lambda: upload(chinese_documents(limits.UPLOAD_BYTES))),
    "upload of many documents and much text": ("UpdateProject", lambda: upload(short_documents(250_000, padding=690))),
    "upload of the most documents": (
        "UpdateProject",
        lambda: upload(short_documents(limits.DOCUMENTS_PER_CALL, padding=26)),
    ),
    "most discourse units": ("AddConversations", most_units),
    "highest cluster numbers": (
        "RankBatch",
        lambda: batch(limits.POOL_MENTIONS, 200, [0, limits.POOL_MENTIONS - 1]),
    ),
}
# The refusals that take the most work to find.
JUST_OVER = {
    "upload of too many documents for its text": (
        "UpdateProject",
        lambda: upload(short_documents(250_000, padding=710)),
    ),
    "one document too many": ("Prepare", lambda: prepare(short_documents(limits.DOCUMENTS_PER_CALL + 1))),
    "too much text in triggers": (
        "Prepare",
        lambda: prepare([long_document(mentions=limits.POOL_MENTIONS, width=101)]),
    ),
}
