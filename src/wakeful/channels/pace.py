"""Staying within a service's rate: a short burst goes at once, and then one message per interval."""

from msgspec import Struct


class Rate(Struct, frozen=True):
    """No span of T seconds holds more than `burst + T / interval` messages."""

    burst: int = 1
    interval: float = 0


class Pace:
    def __init__(self, rate: Rate) -> None:
        self._rate = rate
        self._rested_at = float("-inf")  # when the whole burst is back

    def wait(self, now: float) -> float:
        return max(self._rested_at - (self._rate.burst - 1) * self._rate.interval - now, 0)

    def spend(self, now: float) -> None:
        self._rested_at = max(self._rested_at, now) + self._rate.interval
