"""Errors whose message is written for the user or the agent."""


class WakefulError(Exception):
    """Something failed, and the message says what and why."""


class BadInput(WakefulError):
    """The request was wrong. Nothing changed."""


class OverLimit(WakefulError):
    """The request would pass a stated limit. Nothing changed, and it may succeed later."""


class StoreFailed(WakefulError):
    """The state folder could not be written, so nothing was acknowledged."""
