"""Downloads ECB+ and GVC from their official repositories."""

import http.client
import tempfile
import urllib.parse
import urllib.request
from pathlib import Path
from typing import NamedTuple

from ecr import limits
from ecr_eval.corpus import Corpus, CorpusError, read_corpus
from ecr_eval.corpus.files import check_size


class Source(NamedTuple):
    credit: str
    files: tuple[str, ...]


_GITHUB = "https://raw.githubusercontent.com"
_ECBPLUS = "cltl/ecbPlus/master/ECB+_LREC2014"
_GVC_SPLITS = "UKPLab/cdcr-beyond-corpus-tailored/e62e3d5806e5d9c36a4f3148e3cf928107d29596/resources/data/gun_violence"

CORPORA = {
    "ecbplus": Source(
        "ECB+ is by Cybulska and Vossen (2014), under CC BY 3.0.",
        (f"{_ECBPLUS}/ECB+.zip", f"{_ECBPLUS}/ECBplus_coreference_sentences.csv"),
    ),
    "gvc": Source(
        "GVC is by Vossen, Ilievski, Postma and Segers (2018), under CC BY 4.0; its splits by Bugert et al. (2021).",
        (
            "cltl/GunViolenceCorpus/9ecca9ef3a7083e36f0445d9ed3e3bc5b2e80393/gold.conll",
            *(f"{_GVC_SPLITS}/{name}.csv" for name in ("gvc_doc_to_event", "train", "dev", "test")),
        ),
    ),
}


def fetch_corpus(name: str, folder: Path, mirror: str | None = None) -> Corpus:
    """Fills the folder only once every file has arrived and reads well. It replaces no file that differs."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".download-") as staging:
        files = [Path(staging, file.rpartition("/")[2]) for file in CORPORA[name].files]
        for file, remote in zip(files, CORPORA[name].files, strict=True):
            file.write_bytes(_download(f"{(mirror or _GITHUB).rstrip('/')}/{urllib.parse.quote(remote)}"))
            if (present := folder / file.name).exists() and present.read_bytes() != file.read_bytes():
                raise CorpusError(f"{present} exists and differs from the download; choose another folder")
        corpus = read_corpus(staging)
        for file in files:
            file.replace(folder / file.name)
    return corpus


def _download(url: str) -> bytes:
    content = bytearray()
    try:
        with urllib.request.urlopen(url, timeout=60) as response:
            while len(content) <= limits.CORPUS_FILE_BYTES and (block := response.read(1 << 20)):
                content += block
            announced = int(response.headers.get("Content-Length", len(content)))
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise CorpusError(f"cannot download {url}: {error}") from None
    check_size(url, len(content))
    if len(content) < announced:
        raise CorpusError(f"cannot download {url}: cut off after {len(content):,} of {announced:,} bytes")
    return bytes(content)
