"""An HTTP server in front of an ecr server. It lends no one its own token: each request brings one."""

import socket
import ssl
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import uvicorn
from starlette.routing import BaseRoute

from ecr.documents import InputError
from ecr.network import is_loopback, with_port
from ecr_client.client import Client
from ecr_client.errors import UnauthenticatedError
from ecr_client.web.guards import guarded_app

_PATIENCE = 2.0  # the page retries by itself, and says so meanwhile
_CONNECTIONS = 1000


class Site:
    def __init__(
        self, client: Client, host: str, port: int, tls_cert: Path | None, tls_key: Path | None, behind_tls_proxy: bool
    ) -> None:
        self.client = client
        self._host = host
        self._exposed = not is_loopback(host)
        self._tls = tls_cert, tls_key
        if bool(tls_cert) != bool(tls_key):
            raise InputError("HTTPS needs both --tls-cert and --tls-key")
        if self._exposed and not _asks_for_tokens(client):
            raise InputError(f"beyond loopback ({host}), it needs a --server that was started with --tokens")
        if self._exposed and not tls_cert and not behind_tls_proxy:
            raise InputError("beyond loopback, tokens need TLS: give --tls-cert and --tls-key, or --behind-tls-proxy")
        self._listener = _listen(host, port)
        self.url = f"http{'s' if tls_cert else ''}://{with_port(host, self._listener.getsockname()[1])}/"

    def acting_for(self, token: str) -> Client:
        """The server judges the token. One that has no tokens refuses any, so this cannot fail open."""
        if self._exposed and not token.strip():
            raise UnauthenticatedError("this needs a token")
        client = self.client.with_token(token)
        client.patience = _PATIENCE
        return client

    def serve(self, routes: Sequence[BaseRoute]) -> None:
        certificate, key = self._tls

        async def renew_certificate() -> None:
            if config.ssl and certificate:
                with suppress(OSError):
                    ssl.create_default_context().load_cert_chain(certificate, key)  # a half-written pair must not go in
                    config.ssl.load_cert_chain(certificate, key)

        hosts = ["*"] if self._exposed else ["127.0.0.1", "localhost", self._host, f"[{self._host}]"]
        config = uvicorn.Config(
            guarded_app(routes, hosts),
            log_level="warning",  # no access log: INCEpTION's token is part of its URL
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=2,
            limit_concurrency=_CONNECTIONS,
            ssl_certfile=certificate,
            ssl_keyfile=key,
            callback_notify=renew_certificate,
        )
        with suppress(KeyboardInterrupt):  # Ctrl-C is the way to stop
            uvicorn.Server(config).run([self._listener])

    def close(self) -> None:
        self._listener.close()


def _asks_for_tokens(client: Client) -> bool:
    try:
        client.with_token(None).info()
    except UnauthenticatedError:
        return True
    return False


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"cannot listen on {with_port(host, port)}; choose another --port ({error})") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply waits 40 ms for an acknowledgement
    return listener
