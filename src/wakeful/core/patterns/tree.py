"""A parsed pattern. Escapes, flags and negated classes are already resolved."""

from collections.abc import Iterator
from enum import Enum, auto

from msgspec import Struct

from wakeful.core.patterns.units import SURROGATES, Ranges, common


class Chars(Struct, frozen=True):
    """Any one of these code units."""

    ranges: Ranges


class Edge(Enum):
    START = auto()
    END = auto()
    WORD = auto()
    NOT_WORD = auto()


class Sequence(Struct, frozen=True):
    items: tuple["Node", ...]


class Choice(Struct, frozen=True):
    items: tuple["Node", ...]


class Repeat(Struct, frozen=True):
    body: "Node"
    least: int
    most: int | None
    lazy: bool = False


class Group(Struct, frozen=True):
    body: "Node"
    number: int


class Look(Struct, frozen=True):
    body: "Node"
    behind: bool
    negative: bool


class Reference(Struct, frozen=True):
    number: int


Node = Chars | Edge | Sequence | Choice | Repeat | Group | Look | Reference

EMPTY = Sequence(())


def children(node: Node) -> tuple[Node, ...]:
    if isinstance(node, Sequence | Choice):
        return node.items
    return (node.body,) if isinstance(node, Repeat | Group | Look) else ()


def walk(node: Node) -> Iterator[Node]:
    waiting = [node]
    while waiting:
        yield (node := waiting.pop())
        waiting += children(node)


def flat(node: Node) -> Iterator[Node]:
    """Its parts in order, with sequences and groups opened."""
    if isinstance(node, Sequence):
        for item in node.items:
            yield from flat(item)
    elif isinstance(node, Group):
        yield from flat(node.body)
    else:
        yield node


def groups_in(node: Node) -> set[int]:
    return {inner.number for inner in walk(node) if isinstance(inner, Group)}


def references_in(node: Node) -> set[int]:
    return {inner.number for inner in walk(node) if isinstance(inner, Reference)}


def can_be_empty(node: Node) -> bool:
    match node:
        case Chars():
            return False
        case Choice(items):
            return any(map(can_be_empty, items))
        case Look() | Repeat(least=0):
            return True
    return all(map(can_be_empty, children(node)))


def sees_pairs(node: Node) -> bool:
    """Whether it can tell one emoji from its two code units. `.` can, and `.*` cannot."""
    match node:
        case Repeat(Chars(ranges), 0, None):
            return common(ranges, SURROGATES) not in ((), SURROGATES)
        case Chars(ranges):
            return bool(common(ranges, SURROGATES))
    return node is Edge.NOT_WORD or any(map(sees_pairs, children(node)))


def spelled_out(node: Node) -> int:
    """The size of the pattern as `regex` builds it: a copy for each round required, and one for the rest."""
    size = max(1, sum(map(spelled_out, children(node))))
    return size * max(1, node.least + (node.most != node.least)) if isinstance(node, Repeat) else size


def weight(node: Node) -> int:
    """Roughly how many partial matches an automaton may have to follow at once. Plain words add none."""
    match node:
        case Chars(ranges):
            return int(len(ranges) != 1 or ranges[0][0] != ranges[0][1])
        case Repeat(body, least, most):
            return max(1, weight(body)) * max(1, most or least)
    return sum(map(weight, children(node)))
