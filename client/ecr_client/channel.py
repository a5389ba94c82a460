"""How a connection is opened: its protection, and its balancing across replicas."""

import json
import re
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import grpc

from ecr import limits
from ecr.network import is_loopback

_OPTIONS = (
    ("grpc.max_receive_message_length", limits.RESPONSE_BYTES),
    ("grpc.max_send_message_length", limits.MESSAGE_BYTES),
    ("grpc.service_config", json.dumps({"loadBalancingConfig": [{"round_robin": {}}]})),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 500),  # so that a retry finds a server that has come back
    ("grpc.dns_min_time_between_resolutions_ms", 2_000),  # and one that has come back at another address
    ("grpc.keepalive_time_ms", 20_000),  # a machine that has died closes no connection
    ("grpc.keepalive_timeout_ms", 20_000),
    ("grpc.http2.max_pings_without_data", 0),
)


class Tls(NamedTuple):
    """Files in PEM."""

    ca: str | Path | None = None  # that signed the server's certificate; None: the public authorities
    cert: str | Path | None = None  # one's own, for mutual TLS
    key: str | Path | None = None


def open_channel(api: ModuleType, address: str, tls: Tls | bool | None) -> Any:
    """`api` is grpc or grpc.aio. Unless `tls` says otherwise, only what stays on this machine goes without TLS."""
    if tls is False or (tls is None and _is_local(address)):
        return api.insecure_channel(address, _OPTIONS)
    ca, cert, key = (Path(file).read_bytes() if file else None for file in (tls if isinstance(tls, Tls) else Tls()))
    return api.secure_channel(address, grpc.ssl_channel_credentials(ca, key, cert), _OPTIONS)


def _is_local(address: str) -> bool:
    hosts = re.sub(r"^(dns:(///)?|ipv[46]:)", "", address).split(",")
    return address.startswith("unix:") or all(is_loopback(re.sub(r":\d+$", "", host)) for host in hosts)
