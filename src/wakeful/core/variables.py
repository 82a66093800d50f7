"""Which of a client's environment variables the daemon is given. It stores them, so the list is closed."""

from collections.abc import Mapping

_PASSED = frozenset(
    """
    PATH HOME USER LOGNAME SHELL LANG LANGUAGE TZ TMPDIR VIRTUAL_ENV CONDA_PREFIX SSH_AUTH_SOCK
    DISPLAY WAYLAND_DISPLAY DBUS_SESSION_BUS_ADDRESS
    HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY SSL_CERT_FILE SSL_CERT_DIR
    SYSTEMROOT COMSPEC PATHEXT USERPROFILE APPDATA LOCALAPPDATA TEMP TMP
    """.split()  # noqa: SIM905
)
_PASSED_PREFIXES = ("LC_", "XDG_")


def is_secret(name: str) -> bool:
    return any(word in name.upper() for word in ("KEY", "PASSWORD", "SECRET", "TOKEN"))


def is_text(value: str) -> bool:
    """False for bytes of the system that are not UTF-8, which Python holds as lone surrogates."""
    return value.isascii() or value.encode(errors="replace").decode() == value


def passed_on(environment: Mapping[str, str]) -> dict[str, str]:
    return {
        name: environment[name]
        for name in environment
        if (name.upper() in _PASSED or (name.startswith(_PASSED_PREFIXES) and not is_secret(name)))
        and is_text(environment[name])
    }
