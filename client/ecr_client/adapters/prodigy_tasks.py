"""The stream and the callback of the Prodigy recipe. It imports nothing of Prodigy.

Prodigy fetches a task before the last is answered. So each open task comes from another topic, and an answer names
its own pair.
"""

import logging
import os
from collections.abc import Iterable, Iterator
from html import escape
from typing import Any, Literal

from ecr.v1.annotation_pb2 import MentionView, Question, Seat
from ecr_client.client import Client
from ecr_client.errors import StaleError

log = logging.getLogger(__name__)
Task = dict[str, Any]

_VERDICTS: dict[str, Literal["yes", "no", "skip"]] = {"accept": "yes", "reject": "no", "ignore": "skip"}
_CONTEXT = 600
_PAUSE = "<p>The next question depends on your last answer. Press any answer key to go on.</p>"


def components(client: Client, seat: Seat, dataset: str | None) -> dict[str, Any]:
    open_topics: set[str] = set()

    def stream() -> Iterator[Task]:
        while True:
            waiting = set(open_topics)
            turn = client.next_question(seat, except_topics=waiting)
            if turn.HasField("question"):
                open_topics.add(turn.question.topic)
                yield _task(turn.question)
            elif waiting:
                yield _unique({"html": _PAUSE})
            else:
                return

    def update(answers: Iterable[Task]) -> None:
        for task in answers:
            if pair := task.get("ecr"):
                question = Question(target=MentionView(id=pair["target"]), shown=MentionView(id=pair["candidate"]))
                try:
                    client.answer(seat, question, _VERDICTS[task["answer"]], request_id=pair["request_id"])
                except StaleError as error:
                    log.warning("an answer was not applied: %s", error)
                finally:
                    open_topics.discard(pair["topic"])

    config = {"batch_size": 1, "instant_submit": True, "exclude_by": "task"}
    return {"dataset": dataset, "stream": stream(), "update": update, "view_id": "html", "config": config}


def _task(question: Question) -> Task:
    others = "".join(f"<li>{_marked(mention)}</li>" for mention in question.candidates[0].mentions[1:6])
    sides = f"<p>{_marked(question.target)}</p>", f"<p>{_marked(question.shown)}</p><ul>{others}</ul>"
    columns = "".join(f'<div style="flex: 1">{side}</div>' for side in sides)
    pair = {"target": question.target.id, "candidate": question.shown.id, "topic": question.topic}
    html = f'<div style="display: flex; gap: 2em; text-align: left; font-size: 15px">{columns}</div>'
    return _unique({"html": html, "ecr": pair | {"request_id": os.urandom(16).hex()}})


def _unique(task: Task) -> Task:
    """Prodigy drops a task whose hash it has seen, but a question that is asked again must be shown again."""
    own_hash = int.from_bytes(os.urandom(4), signed=True)
    return task | {"_input_hash": own_hash, "_task_hash": own_hash}


def _marked(mention: MentionView) -> str:
    before, trigger, after = map(escape, (mention.before[-_CONTEXT:], mention.trigger, mention.after[:_CONTEXT]))
    return f"{before}<mark>{trigger}</mark>{after}".replace("{", "&#123;")  # Prodigy renders it as a Mustache template
