"""A cheaper pattern that matches every line that the real one does, and perhaps more.

It only finds candidates, so it can drop what the fast engines lack or are slow at.
"""

from collections.abc import Iterator
from itertools import dropwhile
from math import log2

from wakeful.core.patterns import units
from wakeful.core.patterns.dialects import Re2, Scope
from wakeful.core.patterns.tree import (
    EMPTY,
    Chars,
    Choice,
    Edge,
    Group,
    Look,
    Node,
    Reference,
    Repeat,
    Sequence,
    can_be_empty,
    flat,
    weight,
)
from wakeful.core.patterns.units import Ranges

_MOST_WEIGHT = 2000  # beyond this, compiling it costs more than it saves
_ASCII: Ranges = ((0, 0x7F),)
_HIGH_BYTES: Ranges = ((0x80, 0xFF),)
_REPLACEMENT = 0xFFFD


def relax(tree: Node) -> Node | None:
    """None if it would rule out next to nothing."""
    relaxed = _needed(tree)
    return None if can_be_empty(relaxed) or weight(relaxed) > _MOST_WEIGHT else relaxed


def allow_gaps(relaxed: Node, gap: Node) -> Node | None:
    """Like `relax`, for a text in which `gap` may stand after any character, and text may be drawn over."""

    def spread(node: Node) -> Node:
        match node:
            case Chars():
                return Sequence((node, gap))
            case Sequence(items) | Choice(items):
                return type(node)(tuple(map(spread, items)))
            case Repeat(body, least, most):
                return Repeat(spread(body), least, most)
        return node if node is Edge.END else EMPTY

    return relax(spread(relaxed))


def _needed(node: Node) -> Node:
    """The rarest thing that a matching line must hold: the match, or what a look-around asks for."""
    items = list(flat(node))
    if len(items) == 1 and isinstance(items[0], Choice):
        return Choice(tuple(map(_needed, items[0].items)))
    asked = [_needed(item.body) for item in items if isinstance(item, Look) and not item.negative]
    return max([_trim(_trim(_loosen(node), 1), -1), *asked], key=_rarity)


def _loosen(node: Node) -> Node:
    match node:
        case Look():
            return EMPTY
        case Reference():
            return Repeat(Chars(units.ANY), 0, None)
        case Group(body):
            return _loosen(body)
        case Sequence(items) | Choice(items):
            return type(node)(tuple(map(_loosen, items)))
        case Repeat(body, least, most):
            cap = 256 if isinstance(body, Chars) else 4
            return Repeat(_loosen(body), min(least, cap), most if most is not None and most <= cap else None)
    return node


def _trim(node: Node, direction: int) -> Node:
    """Without what is optional at one end, where `.*` would report a match at every byte."""
    items = list(dropwhile(_optional, list(flat(node))[::direction]))
    match items[:1]:
        case [Repeat(body, least)]:
            items[0] = Repeat(body, least, least)
        case [Choice(options)]:
            items[0] = Choice(tuple(_trim(option, direction) for option in options))
    return Sequence(tuple(items[::direction]))


def _optional(node: Node) -> bool:
    return not isinstance(node, Edge) and can_be_empty(node)


def _rarity(node: Node) -> float:
    match node:
        case Chars(ranges):
            return log2(64 / min(64, units.count(ranges) or 1))
        case Sequence(items):
            return sum(map(_rarity, items))
        case Choice(items):
            return min(map(_rarity, items))
        case Repeat(body, least):
            return least * _rarity(body)
    return 0


class Hyperscan(Re2):
    """A relaxed tree over raw bytes, which need not be valid UTF-8 and may end their lines with CRLF.

    A code unit beyond ASCII stands for one to three high bytes. That also holds for half an emoji, and
    for bytes that will be replaced.
    """

    def __init__(self) -> None:
        super().__init__(Scope.EACH_LINE)

    def pattern(self, tree: Node) -> str:
        return self.write(tree)

    def write(self, node: Node) -> str:
        match node:
            case Repeat(Chars(ranges), least, most) if _is_wide(ranges) and _listed(ranges) is None:
                some_bytes = units.common(ranges, _ASCII) + _HIGH_BYTES
                bytewise = super().chars(units.common(some_bytes, units.invert(units.NEWLINE)))
                return f"{bytewise}{{{least},{'' if most is None else 3 * most}}}"
            case Sequence(items):
                return "".join(self._spelled(items))
        return super().write(node)

    def _spelled(self, items: tuple[Node, ...]) -> Iterator[str]:
        """Writes the two halves of an emoji as its four bytes."""
        at = 0
        while at < len(items):
            pair = "".join(
                chr(item.ranges[0][0])
                for item in items[at : at + 2]
                if isinstance(item, Chars) and units.count(item.ranges) == 1
            )
            whole = units.join_pairs(pair)
            is_emoji = len(whole) == 1 and ord(whole) > units.LAST
            yield self._bytes(whole) if is_emoji else self.write(items[at])
            at += 1 + is_emoji

    def chars(self, ranges: Ranges) -> str:
        if not _is_wide(ranges):
            return super().chars(ranges)
        listed = _listed(ranges)
        options = [r"[\x80-\xff]{1,3}"] if listed is None else list(map(self._bytes, listed))
        if narrow := units.common(ranges, _ASCII):
            options.append(super().chars(narrow))
        return f"(?:{'|'.join(options)})"

    def _bytes(self, character: str) -> str:
        return "".join(map(self.unit, character.encode()))

    def unit(self, unit: int) -> str:
        return rf"\x{unit:02x}"

    def edge(self, edge: Edge) -> str:
        return r"\r?" * (edge is Edge.END) + super().edge(edge)


def _is_wide(ranges: Ranges) -> bool:
    return bool(ranges) and ranges[-1][1] > 0x7F


def _listed(ranges: Ranges) -> list[str] | None:
    """The members beyond ASCII, if they are few and each has one spelling in bytes."""
    wide = units.common(ranges, units.invert(_ASCII))
    if units.count(wide) > 8 or units.common(wide, (*units.SURROGATES, (_REPLACEMENT, _REPLACEMENT))):
        return None
    return [chr(unit) for low, high in wide for unit in range(low, high + 1)]
