"""Where training writes."""

from pathlib import Path

from ecr_server.errors import InvalidRequestError


def require_new_folder(out: Path) -> None:
    if out.exists() and any(out.iterdir()):
        raise InvalidRequestError(f"{out} is not empty; choose a new folder")
    out.parent.mkdir(parents=True, exist_ok=True)
