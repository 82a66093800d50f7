"""Comparing Wakeful's own versions, which are plain dotted numbers."""


def is_older(version: str, than: str) -> bool:
    return [int(part) for part in version.split(".")] < [int(part) for part in than.split(".")]
