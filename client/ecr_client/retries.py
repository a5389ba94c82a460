"""When a failed call is sent again. Every call may be: a write carries a request id."""

import random
import time

from ecr_client.errors import EcrError, NotFoundError, OverloadedError, UnavailableError

_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 1.0


class Attempts:
    """The tries of one call, which share its deadline."""

    def __init__(self, timeout: float, patience: float, names_pools: bool) -> None:
        self.resend = False
        self._deadline = time.monotonic() + timeout
        self._patience = patience
        self._names_pools = names_pools
        self._give_up: float | None = None
        self._pause = _FIRST_PAUSE

    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def pause_after(self, failure: EcrError) -> float:
        """The seconds until the next try. Raises the failure if there is to be none."""
        if isinstance(failure, NotFoundError) and self._names_pools and not self.resend:
            self.resend = True
            return 0
        now, pause = time.monotonic(), self._pause * random.uniform(0.5, 1.5)
        self._give_up = self._give_up or min(now + self._patience, self._deadline)
        if not isinstance(failure, UnavailableError | OverloadedError) or now + pause > self._give_up:
            raise failure from None
        self._pause = min(2 * self._pause, _LONGEST_PAUSE)
        return pause
