"""A private server, run as a child process."""

import os
import subprocess
import sys
import tempfile
from functools import cached_property
from typing import Self

from ecr_client.errors import UnavailableError

_QUIET = {"ECR_LOG_LEVEL": "warning", "ECR_LOG_FORMAT": "text"}
_NOT_PRIVATE = ("ECR_TOKEN", "ECR_TLS_", "ECR_HEALTH_PORT", "ECR_METRICS_PORT")  # meant for a server on the network


class LocalServer:
    """Starts `ecr-server serve` with these arguments, on a socket that only this user can open.

    It reads the ECR_* variables, but for those of tokens, TLS and ports. It stops when this object is closed or this
    process ends.
    """

    def __init__(self, *arguments: str) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="ecr-")
        serve = ["serve", "--child", "--socket", f"{self._folder.name}/grpc", *arguments]
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "ecr_server", *serve],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=_QUIET | {name: value for name, value in os.environ.items() if not name.startswith(_NOT_PRIVATE)},
        )

    @cached_property
    def address(self) -> str:
        """Waits until the server listens."""
        assert self.process.stdout
        if line := self.process.stdout.readline():
            return line.removeprefix("listening on ").strip()
        raise UnavailableError(f"ecr-server did not start (exit status {self.process.wait()})")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        # Nothing is left to drain, and whatever the server stores is safe against a kill.
        with self.process, self._folder:
            self.process.kill()
            self.process.wait()
