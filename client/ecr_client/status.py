"""A project's progress, agreement and audit, for the command line and the page."""

from typing import Any

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message

from ecr_client.client import Client
from ecr_client.projects import agreement, final_seat
from ecr_eval.tables import table


def as_json(message: Message) -> dict[str, Any]:
    return MessageToDict(message, preserving_proto_field_name=True, always_print_fields_with_no_presence=True)


def status_of(client: Client, project: str) -> dict[str, Any]:
    overview = client.progress(final_seat(client, project))
    pairs = [{"annotators": list(pair), **own._asdict()} for pair, own in agreement(client, project).items()]
    return as_json(overview) | {"agreement": pairs}


def status_text(status: dict[str, Any]) -> str:
    done = status["progress"]
    parts = [f"{done['placed']:,} of {done['mentions']:,} mentions are placed, in {done['clusters']:,} clusters"]
    if "discourse" in status["settings"]:
        parts = ["a project of discourse relations"]
    if annotators := sorted(status["annotators"].items()):
        rows = [[name, f"{own['answers']:,}", f"{own['placed']:,}"] for name, own in annotators]
        parts.append(table([["annotator", "answers", "placed"], *rows]))
    if status["agreement"]:
        figures = ("kappa", "link_f1", "conll_f1")
        rows = [
            [" and ".join(own["annotators"]), f"{own['mentions']:,}"]
            + ["-" if own[figure] is None else f"{own[figure]:.3f}" for figure in figures]
            for own in status["agreement"]
        ]
        parts.append(table([["agreement", "mentions", "pair kappa", "MUC F1", "CoNLL F1"], *rows]))
        parts.append(f"{status['disagreements']:,} disagreements to settle")
    if (audit := status.get("audit")) and audit["checked"]:
        parts.append(
            f"audit: {audit['missed']} missed links in {audit['checked']} checks; recall {audit['recall']:.1%}"
            f" (95% interval {audit['recall_low']:.1%} to {audit['recall_high']:.1%})"
        )
    return "\n\n".join(parts)
