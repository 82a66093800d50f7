"""Each engine gives Node's answer, on generated patterns and texts."""

import random

import pytest

from tests.support.patterns import LETTERS, ask_node, make_pattern, make_scraps, make_text
from wakeful.core.errors import BadInput
from wakeful.core.patterns import compile_pattern

SEED = 1
WITH_LINE_ENDS = [*LETTERS, *"\n\n\r\u2029\x01\x08", "\ud83d"]
ODDITIES = {
    r"^(?:(a)|b)*\1$": ["ab", "aba", "aa"],
    r"^\1(a)$": ["a", "aa"],
    r"^(a\1)+$": ["aa", "aaa"],
    r"^(a)?\1b$": ["b", "ab", "aab"],
    r"^(a*)?b\1$": ["b", "aba", "ab"],
    r"(?<=\1(a))b": ["ab", "aab"],
    r"(?<=^(?:(a)|b)+)c\1$": ["abca", "abc", "bac", "baca"],
    r"(?<q>['`]).*\k<q>": ["'a'", "'a`"],
    r"(?<名>a)\k<\u540d>(?<$>b)": ["aab", "ab"],
    r"\k<q>": ["k<q>", ""],
    r"(a)\2\18\400": ["a\x02\x018 0"],
    r"[(](a)\2": ["(a\x02", "(aa"],
    r"\c1[\c_]\ca": ["\\c1\x1f\x01"],
    r"\xg\u12\e\p\Q": ["xgu12epQ"],
    r"a{,2}b{1": ["a{,2}b{1", "ab"],
    r"^a{1500}$": ["a" * 1500, "a" * 1499],
    r"^(?:a{1,63}\.){2,127}$": ["a.a.", "a."],
    r"^a{0,99999999999999999999}$": ["aaa", "b"],
    r"^.$|^\ud83d": ["😀", "𝒳"],
    r"^😀+$": ["😀", "😀😀"],
    r"\B": ["aéa", "a😀a", ""],
    r"a$\s^b": ["a\rb", "a\u2028b", "a\r\nb", "a b"],
    r"\r^$\n": ["\r\n"],
    r"(é)\1|ſ|\u212a|ß": ["éÉ", "s", "k", "SS", "ẞ"],
    r"[^a-z]\W": ["AA", "ſſ"],
    r"(?=a)*b(?!a){2}": ["b", "ba"],
}


def compare(cases):
    """Gives the patterns that were compared, and the refusals of what Node accepts."""
    compared, refusals = [], []
    for (source, flags, texts), expected in zip(cases, ask_node(cases), strict=True):
        try:
            pattern = compile_pattern(source, multiline="m" in flags, ignore_case="i" in flags)
        except BadInput as error:
            refusals += [str(error)] * (expected is not None)
            continue
        assert expected is not None, f"Node rejects {source!r}"
        for text, verdict in zip(texts, expected, strict=True):
            assert pattern.search(text) == verdict, (source, flags, text)
        compared.append(pattern)
    return compared, refusals


def generated(count, make_source, letters):
    rng = random.Random(SEED)
    return [
        (
            make_source(rng),
            rng.choice(["m", "m", "", "i", "mi"]),
            [make_text(rng, letters) for _ in range(20)],
        )
        for _ in range(count)
    ]


def test_the_linear_engine_agrees_with_node():
    compared, refusals = compare(generated(1200, make_pattern, WITH_LINE_ENDS))
    assert not refusals
    assert sum(not pattern.slow for pattern in compared) > 1100


@pytest.mark.parametrize(
    ("options", "letters"),
    [({}, WITH_LINE_ENDS), ({"atoms": [*"aab.", "(a)", "(b|a)", "(a*)", "(.)"]}, "aab")],
    ids=["any atom", "many captures"],
)
def test_the_backtracking_engine_agrees_with_node(options, letters):
    cases = generated(700, lambda rng: make_pattern(rng, backtracking=True, **options), letters)
    compared, refusals = compare(cases)
    assert all("back-reference" in refusal for refusal in refusals)
    assert sum(pattern.slow for pattern in compared) > 150


def test_odd_and_broken_syntax_is_read_as_node_reads_it():
    compared, refusals = compare(generated(4000, make_scraps, "abck128<>{},-]\\\x01\x02\x00"))
    assert all("not supported" in refusal for refusal in refusals)
    assert 1000 < len(compared) < 3000


def test_the_known_oddities_of_javascript_are_kept():
    _, refusals = compare(
        [(source, flags, texts) for source, texts in ODDITIES.items() for flags in ("m", "i")]
    )
    assert not refusals
