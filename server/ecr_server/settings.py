"""The server's settings. Each is declared here once, and becomes a flag and an ECR_* variable."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import platformdirs

Value = TypeVar("Value")


def setting(default: Value, explanation: str, **more: Any) -> Value:
    return field(default=default, metadata={"help": explanation, **more})


@dataclass(frozen=True, repr=False)  # the URLs may hold passwords
class Settings:
    host: str = setting("127.0.0.1", "Address to listen on.")
    port: int = setting(50051, "Port to listen on; 0 picks a free one.", range=(0, 65535))
    socket: Path | None = setting(None, "Listen on this Unix socket instead of a port.")
    tokens: Path | None = setting(None, "A file from `ecr-server token add`. Every call then needs a token.")
    tls_cert: Path | None = setting(None, "The server's certificate chain, as PEM.")
    tls_key: Path | None = setting(None, "Its private key, as PEM.")
    tls_client_ca: Path | None = setting(None, "Mutual TLS: clients need a certificate from this authority.")
    behind_tls_proxy: bool = setting(False, "Do without TLS beyond loopback, since a proxy or a mesh adds it.")
    health_port: int | None = setting(None, "Also answer health checks here, without TLS.", range=(1, 65535))
    metrics_port: int | None = setting(None, "Serve Prometheus metrics here.", range=(1, 65535))
    log_level: str = setting("info", "info has a line for each call.", choices=("info", "warning", "error"))
    log_format: str = setting("json", "How log lines are written.", choices=("json", "text"))
    queue_depth: int = setting(64, "Calls that may wait in each of the three queues.", range=(0, None))
    drain_seconds: int = setting(25, "How long calls may go on after SIGTERM.", range=(0, None))
    preload: str = setting("", "Rankers to load before listening, with commas between.")
    device: str = setting("cpu", "Where inference runs.", choices=("cpu", "cuda"))
    threads: int = setting(0, "Threads for inference; 0 uses every core.", range=(0, None))
    database: str = setting(
        str(platformdirs.user_data_path("ecr") / "projects.sqlite"), "SQLite file or postgresql:// URL."
    )
    cache_dir: Path = setting(platformdirs.user_cache_path("ecr"), "Folder of the disk cache.")
    model_dir: Path = setting(platformdirs.user_cache_path("ecr") / "models", "Folder of the downloaded encoders.")
    redis_url: str | None = setting(None, "Keep scores and embeddings in this Redis instead of on disk.")
    memory_cache_mb: int = setting(256, "Bound of the cache in memory.", range=(1, None))
    pool_cache_mb: int = setting(512, "Bound of the pools that each service keeps ready.", range=(1, None))
    project_cache_mb: int = setting(1024, "Bound of the projects that are held in memory.", range=(1, None))
    disk_cache_mb: int = setting(4096, "Bound of the cache on disk.", range=(1, None))
    learned_model: Path | None = setting(None, "A folder from `ecr-server train`.  [default: the shipped model]")
    trigger_model: Path | None = setting(
        None, "A folder from `ecr-server triggers train`.  [default: the shipped model]"
    )
    bert_encoder: str = setting("distilbert/distilbert-base-uncased", "Hub name or folder of the encoder of `bert`.")
    bert_layer: int | None = setting(None, "The layer that `bert` reads.  [default: the last]", range=(1, None))
    idf_table: Path | None = setting(None, "A table from `ecr-server idf`, for requests that ask for IDF.")
    pair_scores: Path | None = setting(
        None, "A file of precomputed pair scores, or a folder of them, for the ranker `scores`."
    )
    cross_encoders: str = setting("", "Hub names or folders for the ranker `cross-encoder`, with commas between.")
    cdlm_model: Path | None = setting(
        None, "A folder from `ecr-server cdlm import` or `ecr-server cdlm train`.  [default: the shipped model]"
    )
    cdlm_precision: str = setting(
        "auto", "auto: fp16 on CUDA if it passes its check.", choices=("auto", "fp32", "fp16")
    )
    encoder_precision: str = setting(
        "auto", "The same, for the other rankers' encoders.", choices=("auto", "fp32", "fp16")
    )
