"""An HTTP server in front of an ecr server. Each request brings a token, or the secret of the site's link."""

import copy
import logging
import secrets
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
from ecr_client.errors import UnauthenticatedError, UnavailableError
from ecr_client.web.guards import LinkNeededError, guarded_app

log = logging.getLogger(__name__)

_PATIENCE = 2.0  # the page retries by itself, and says so meanwhile
_CONNECTIONS = 1000


class Site:
    def __init__(
        self,
        client: Client,
        host: str,
        port: int,
        tls_cert: Path | None,
        tls_key: Path | None,
        behind_tls_proxy: bool,
        only_ranks: bool = False,
    ) -> None:
        """A site that `only_ranks` reaches nothing stored, so on loopback it needs no secret."""
        self.client = client
        self._host = host
        self._exposed = not is_loopback(host)
        self._tls = tls_cert, tls_key
        if bool(tls_cert) != bool(tls_key):
            raise InputError("HTTPS needs both --tls-cert and --tls-key")
        self._open_to_all = only_ranks and not self._exposed
        self._server_has_tokens = _asks_for_tokens(client)
        if self._exposed and self._server_has_tokens is False:
            raise InputError(f"beyond loopback ({host}), it needs a --server that was started with --tokens")
        if self._exposed and not tls_cert and not behind_tls_proxy:
            raise InputError("beyond loopback, tokens need TLS: give --tls-cert and --tls-key, or --behind-tls-proxy")
        self._listener = _listen(host, port)
        self.url = f"http{'s' if tls_cert else ''}://{with_port(host, self._listener.getsockname()[1])}/"
        needs_link = client.uses_secret and not (only_ranks or self._exposed or self._server_has_tokens)
        self._secret = secrets.token_urlsafe(32) if needs_link else None
        # A browser sends no fragment over the network. The page's script takes the secret from there.
        self.link = f"{self.url}#token={self._secret}" if self._secret else self.url

    def acting_for(self, token: str) -> Client:
        """The server judges a token. One that has no tokens refuses any but its secret, so this cannot fail open."""
        if self._secret and secrets.compare_digest(token.encode(), self._secret.encode()):
            client = copy.copy(self.client)
        elif self._secret and self._server_has_tokens is False:
            raise LinkNeededError("Open the link that ecr-client printed. Each start of it gives a new one.")
        elif token.strip() or self._open_to_all:
            client = self.client.with_token(token)
        else:
            raise UnauthenticatedError("this needs a token")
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
            http="h11",  # Java asks to upgrade each call to HTTP/2, and httptools then loses the body
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=2,
            limit_concurrency=_CONNECTIONS,
            ssl_certfile=certificate,
            ssl_keyfile=key,
            callback_notify=renew_certificate,
        )
        logging.getLogger("uvicorn.error").addFilter(_is_not_about_an_upgrade)
        with suppress(KeyboardInterrupt):  # Ctrl-C is the way to stop
            uvicorn.Server(config).run([self._listener])

    def close(self) -> None:
        self._listener.close()


def _is_not_about_an_upgrade(record: logging.LogRecord) -> bool:
    return not record.getMessage().startswith(("Unsupported upgrade request", "No supported WebSocket library"))


def _asks_for_tokens(client: Client) -> bool | None:
    """None if the server is not up yet. The site starts all the same, and answers 503 meanwhile."""
    try:
        client.with_token(None).info()
    except UnauthenticatedError:
        return True
    except UnavailableError as error:
        log.warning("waiting: %s", error)
        return None
    return False


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"cannot listen on {with_port(host, port)}; choose another --port ({error})") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply waits 40 ms for an acknowledgement
    return listener
