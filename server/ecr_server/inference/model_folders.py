"""The server's folder of encoders. Each is made on first use, then kept, and needs neither the hub nor its cache."""

import hashlib
import json
import logging
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from filelock import FileLock
from safetensors import SafetensorError

from ecr_server.errors import NotReadyError
from ecr_server.inference import hub
from ecr_server.inference.arrays import digest

log = logging.getLogger(__name__)

GRAPH_FILES = {"fp32": "model.onnx", "fp16": "model.fp16.onnx"}
TOKENIZER_FILE = "tokenizer.json"
LONGEST = 512

_MANIFEST_FILE = "manifest.json"
_LAYOUT = 2  # raise it when the graphs change, and they are made again


@dataclass(frozen=True)
class EncoderSpec:
    name: str  # a folder, a hub name, or NAME@COMMIT
    layer: int | None = None  # None: the last
    adapter: str | None = None  # a file of low-rank changes to the weights
    output: Literal["tokens", "spans", "classes"] = "tokens"  # a vector for each token or span, or a head's logits

    def layer_among(self, layers: int) -> int:
        if self.layer and self.layer > layers:
            raise ValueError(f"there is no layer {self.layer}; the last is {layers}")
        return self.layer or layers


@dataclass(frozen=True)
class Manifest:
    revision: str  # follows from the weights and the tokenizer, so it is the same on every replica
    layer: int
    max_tokens: int
    separator: str

    def save(self, folder: Path) -> None:
        (folder / _MANIFEST_FILE).write_text(json.dumps(asdict(self)))

    @classmethod
    def load(cls, folder: Path) -> "Manifest":
        return cls(**json.loads((folder / _MANIFEST_FILE).read_text()))


def encoder_folder(spec: EncoderSpec, model_dir: Path) -> Path:
    choices = spec.layer, spec.output, spec.adapter and _hash_of(spec.adapter)
    return graph_folder(spec.name, choices, model_dir, lambda folder: _make(spec, folder))


def graph_folder(base: str, choices: Sequence[object], model_dir: Path, make: Callable[[Path], None]) -> Path:
    """Of a graph that `make` writes from the model `base`.

    The folder appears whole or not at all, however many processes want it, and wherever one is killed.
    """
    try:
        source: object = hub.repository_and_revision(base)
        if Path(base).is_dir():
            source = [(str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns) for file in _files(base)]
        folder = model_dir / f"{Path(base).name.partition('@')[0]}-{digest(_LAYOUT, source, *choices).hex()[:12]}"
        if not folder.exists():
            model_dir.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{folder}.lock"):
                if not folder.exists():
                    _make_whole(folder, make)
    except (OSError, ValueError, KeyError, SafetensorError) as error:
        raise NotReadyError(f"cannot export the encoder {base!r}: {error}") from error
    return folder


def _make_whole(folder: Path, make: Callable[[Path], None]) -> None:
    partial = Path(f"{folder}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir()
    try:
        make(partial)
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _make(spec: EncoderSpec, folder: Path) -> None:
    from ecr_server.inference.building import build, can_be_built

    source = hub.local_folder(spec.name)
    content = list(map(_hash_of, _files(source))) if Path(spec.name).is_dir() else source.name
    revision = digest(content, spec.adapter and _hash_of(spec.adapter)).hex()[:16]
    (build if can_be_built(source) else _export)(spec, source, revision, folder)


def _export(spec: EncoderSpec, source: Path, revision: str, folder: Path) -> None:
    log.warning("first use of %s: exporting it to ONNX", spec.name)
    arguments = json.dumps(asdict(spec)), str(source), revision, str(folder)
    command = [sys.executable, "-P", "-m", "ecr_server.inference.export", *arguments]
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    if result.returncode:
        raise ValueError(result.stderr.strip().rpartition("\n")[2] or f"exit status {result.returncode}")


def _files(folder: str | Path) -> list[Path]:
    return sorted(filter(Path.is_file, Path(folder).iterdir()))


def _hash_of(file: str | Path) -> str:
    with Path(file).open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()
