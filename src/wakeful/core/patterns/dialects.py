"""Writes a parsed pattern in the syntax of each engine.

Every class is spelled out as ranges, so no engine's own idea of a digit, a space or a dot is ever used.
"""

from enum import Enum, auto

from wakeful.core.patterns import units
from wakeful.core.patterns.tree import (
    Chars,
    Choice,
    Edge,
    Group,
    Look,
    Node,
    Reference,
    Repeat,
    Sequence,
    groups_in,
    references_in,
    walk,
)
from wakeful.core.patterns.units import Ranges

_NOT_NEWLINE = units.invert(units.NEWLINE)


class Scope(Enum):
    """What `^` and `$` are the ends of."""

    TEXT = auto()
    MULTILINE = auto()  # the `m` flag
    EACH_LINE = auto()  # a block of lines that are each a text of their own: nothing matches a line feed


class Re2:
    """RE2 syntax, for a tree with no look-around or back-reference. The others differ from it in parts."""

    whole_pairs: Ranges = ((0x10000, 0x10FFFF),)  # lets `.*` cross an emoji that was not split

    def __init__(self, scope: Scope) -> None:
        self.scope = scope

    def pattern(self, tree: Node) -> str:
        if Edge.NOT_WORD not in walk(tree):
            return self.write(tree)
        # RE2 starts a match at any byte, and would find \B in the middle of a character.
        lead = r"(?m:^).*?" if self.scope is Scope.EACH_LINE else r"\A(?s:.)*?"
        return lead + self.write(tree)

    def write(self, node: Node) -> str:
        match node:
            case Chars(ranges):
                return self.chars(
                    units.common(ranges, _NOT_NEWLINE) if self.scope is Scope.EACH_LINE else ranges
                )
            case Edge():
                return self.edge(node)
            case Sequence(items):
                return "".join(map(self.write, items))
            case Choice(items):
                return f"(?:{'|'.join(map(self.write, items))})"
            case Repeat(body, least, most, lazy):
                return f"{self.round(body)}{{{least},{'' if most is None else most}}}{'?' * lazy}"
            case Group(body):
                return self.write(body)
        raise TypeError(f"{type(node).__name__} needs the backtracking engine")

    def round(self, body: Node) -> str:
        return f"(?:{self.write(body)})"

    def unit(self, unit: int) -> str:
        return rf"\x{{{unit:x}}}"

    def chars(self, ranges: Ranges) -> str:
        if not ranges:
            return r"[^\s\S]"
        if units.count(ranges) == 1:
            return self.unit(ranges[0][0])
        if units.common(ranges, units.SURROGATES) == units.SURROGATES:
            ranges += self.whole_pairs
        spans = (self.unit(low) + (f"-{self.unit(high)}" if high > low else "") for low, high in ranges)
        return f"[{''.join(spans)}]"

    def edge(self, edge: Edge) -> str:
        match edge:
            case Edge.START:
                return r"\A" if self.scope is Scope.TEXT else "(?m:^)"
            case Edge.END:
                return r"\z" if self.scope is Scope.TEXT else "(?m:$)"
        return r"\b" if edge is Edge.WORD else r"\B"


class FencedRe2(Re2):
    """For text whose every line end stands between two line feeds.

    RE2 knows only the line feed as a line end, and JavaScript knows four.
    """

    def pattern(self, tree: Node) -> str:
        return rf"\A{self.chars(units.ANY)}*?{self.write(tree)}"

    def chars(self, ranges: Ranges) -> str:
        plain = super().chars(units.common(ranges, units.invert(units.LINE_ENDS)))
        ends = units.common(ranges, units.LINE_ENDS)
        return rf"(?:{plain}|\n{super().chars(ends)}\n)" if ends else plain


class Backtracking(Re2):
    """Syntax of the `regex` module, to be compiled with its ASCII flag.

    In JavaScript a reference to a group that has not matched is empty, and each round of a repeat forgets
    the groups inside it. `regex` lets groups share a name, so an empty twin does the forgetting.
    """

    whole_pairs = ()
    referenced: set[int]
    backward = False

    def pattern(self, tree: Node) -> str:
        self.referenced = references_in(tree)
        return self.forget(tree) + self.write(tree)

    def forget(self, node: Node) -> str:
        return "".join(f"(?P<g{number}>)" for number in sorted(groups_in(node) & self.referenced))

    def write(self, node: Node) -> str:
        match node:
            case Group(body, number) if number in self.referenced:
                return f"(?P<g{number}>{self.write(body)})"
            case Reference(number):
                return f"(?P=g{number})"
            case Look(body, behind, negative):
                outer, self.backward = self.backward, behind
                written = self.write(body)
                self.backward = outer
                return f"(?{'<' * behind}{'!' if negative else '='}{written})"
        return super().write(node)

    def round(self, body: Node) -> str:
        written, forget = self.write(body), self.forget(body)
        return f"(?:{written}{forget})" if self.backward else f"(?:{forget}{written})"

    def unit(self, unit: int) -> str:
        return rf"\u{unit:04x}"

    def chars(self, ranges: Ranges) -> str:
        return super().chars(ranges) if ranges else r"\U00010000"  # no text of code units has this

    def edge(self, edge: Edge) -> str:
        if self.scope is Scope.MULTILINE and edge in (Edge.START, Edge.END):
            return f"(?{'<' * (edge is Edge.START)}!{self.chars(units.invert(units.LINE_ENDS))})"
        return super().edge(edge).replace(r"\z", r"\Z")
