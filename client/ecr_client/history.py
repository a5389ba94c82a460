"""A project's log in words."""

from collections import Counter
from collections.abc import Iterable

from ecr.v1.project_pb2 import QUEUE_AUDIT, Change, LogEntry, Verdict

_CHANGES = {
    "add_document": "documents added",
    "replace_document": "documents replaced",
    "withdraw_document": "documents withdrawn",
    "set_topic": "documents moved to another topic",
    "add_mention": "mentions added",
    "respan_mention": "mentions re-spanned",
    "withdraw_mention": "mentions withdrawn",
    "set_pruning": "changes of the recall or the budget",
    "set_order": "changes of the order",
}


def standing_steps(log: Iterable[LogEntry]) -> list[LogEntry]:
    """What people did that still counts, and so can be taken back."""
    steps: dict[int, LogEntry] = {}
    for entry in log:
        steps.pop(entry.undo or entry.taken_back, None)
        if describe(entry):
            steps[entry.sequence] = entry
    return list(steps.values())


def describe(entry: LogEntry) -> str:
    """Empty for what cannot be taken back."""
    match entry.WhichOneof("action"):
        case "answer":
            verdict = Verdict.Name(entry.answer.verdict).removeprefix("VERDICT_").lower()
            return f"{verdict} to {entry.answer.target_id} and {entry.answer.candidate_id or 'all earlier events'}"
        case "move":
            moved = ", ".join(entry.move.mention_ids[:3]) + (" and others" if entry.move.mention_ids[3:] else "")
            return f"moved {moved} to {entry.move.into_id}" if entry.move.into_id else f"split off {moved}"
        case "merge":
            return f"merged {entry.merge.first_id} and {entry.merge.second_id}"
        case "labelling":
            return f"labelled {entry.labelling.item_id}: {', '.join(entry.labelling.relations)}"
        case "confirmed":
            return f"confirmed the mentions of {entry.confirmed}"
        case "note":
            return f"note on {entry.note.mention_id}: {entry.note.text[:60]!r}"
        case "round":
            return f"began {'an audit' if entry.round.queue == QUEUE_AUDIT else 'a review'}"
        case "correction":
            return _correction(entry.correction)
        case "update":
            counts = Counter(str(change.WhichOneof("change")) for change in entry.update.changes)
            return "; ".join(f"{_CHANGES[kind]}: {count:,}" for kind, count in counts.items())
    return ""


def _correction(change: Change) -> str:
    if change.withdraw_mention:
        return f"withdrew {change.withdraw_mention}"
    if change.HasField("add_mention"):
        return f"added {change.add_mention.mention.id} to {change.add_mention.document_id}"
    return f"re-spanned {change.respan_mention.mention.id}"
