"""A private server, run as a child process."""

import subprocess
import sys
import tempfile
from functools import cached_property
from typing import Self

from ecr_client.errors import UnavailableError


class LocalServer:
    """Starts `ecr-server serve` with these arguments, on a socket that only this user can open.

    The server also reads its ECR_* variables. It stops when this object is closed or this process ends.
    """

    def __init__(self, *arguments: str) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="ecr-")
        serve = ["serve", "--child", "--socket", f"{self._folder.name}/grpc", *arguments]
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "ecr_server", *serve], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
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
