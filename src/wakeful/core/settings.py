"""The settings, with their defaults and ranges. Keys are the camelCase forms of these fields."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

Count = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(ge=1)]
Locale = Literal["en", "zh"]


class Section(Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    pass


class Hooks(Section, frozen=True):
    listen: str | None = None
    public_url: str | None = None


class Settings(Section, frozen=True):
    locale: Locale = "en"

    probe_concurrency: Positive = 8
    max_subscriptions_per_session: Positive = 16
    default_interval_seconds: Annotated[float, Meta(ge=1, le=86400)] = 30
    default_cooldown_seconds: Annotated[float, Meta(ge=0)] = 60
    hooks: Hooks = Hooks()

    poll_interval_ms: Annotated[int, Meta(ge=50)] = 300
    max_notice_bytes: Annotated[int, Meta(ge=256)] = 4096
    max_consecutive_wakes: Count = 3
    wake_refill_ms: Count = 60_000
    default_max_events: Count = 50
    max_listeners_per_owner: Positive = 8
    backlog_bytes: Annotated[int, Meta(ge=1024)] = 65536
    auto_arm: tuple[dict[str, Any], ...] = ()

    resume_when_closed: bool = False
    brief: str | None = None
    flush_interval_ms: Annotated[int, Meta(ge=1000)] = 300_000
    journal: bool = True


def resolve(*layers: dict[str, Any]) -> Settings:
    """Merge raw settings, later over earlier. Raises BadInput, naming the key."""
    import msgspec

    return msgspec.convert({key: value for layer in layers for key, value in layer.items()}, Settings)
