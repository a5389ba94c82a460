"""The folder that a training command writes, and the parts that every model card has."""

from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path

from ecr_server.errors import InvalidRequestError

CARD_FILE = "MODEL_CARD.md"


def require_new_folder(out: Path) -> None:
    if out.exists() and any(out.iterdir()):
        raise InvalidRequestError(f"{out} is not empty; choose a new folder")
    out.parent.mkdir(parents=True, exist_ok=True)


def software() -> str:
    return ", ".join(f"{name} {version(name)}" for name in ("ecr", "torch", "transformers", "onnxruntime"))


def settings_table(choices: Mapping[str, object]) -> list[str]:
    rows = [f"| {name.replace('_', ' ')} | `{value}` |" for name, value in choices.items()]
    return ["| setting | value |", "| --- | --- |", *rows]
