"""The translation is checked against regress, a JavaScript regex engine."""

import pytest
import regress
from hypothesis import given, settings
from hypothesis import strategies as st

from lorebook.patterns import BadPattern, compile_pattern, split_literal

ATOMS = [
    *"abAÉ长 -.^$",
    *[
        r"\b",
        r"\B",
        r"\d",
        r"\D",
        r"\w",
        r"\W",
        r"\s",
        r"\S",
        r"\n",
        r"\.",
        r"\/",
        r"\x61",
        r"\u00e9",
        r"\cJ",
        r"\e",
        r"{",
        r"}",
        r"]",
        r"x{,2}",
    ],
]
SETS = [
    r"[ab]",
    r"[^a]",
    r"[]",
    r"[^]",
    r"[a-c]",
    r"[\w-]",
    r"[\d-a]",
    r"[^\W\d]",
    r"[\s\S]",
    r"[[]",
    r"[a&&b]",
    r"[\b]",
    r"[a||b]",
    r"[--a]",
]
SOURCES = st.recursive(
    st.sampled_from(ATOMS + SETS),
    lambda inner: st.one_of(
        st.tuples(inner, inner).map("".join),
        st.tuples(inner, inner).map("|".join),
        st.tuples(st.sampled_from(["(", "(?:", "(?=", "(?!", "(?<=", "(?<!"]), inner, st.just(")")).map("".join),
        st.tuples(st.sampled_from(SETS + list("ab.")), st.sampled_from(["*", "+", "?", "+?", "{2}", "{1,2}"])).map(
            "".join
        ),
    ),
    max_leaves=6,
)


def ours(source, flags, text):
    found = compile_pattern(source, flags).compiled.search(text)
    return found and found[0]


def javascripts(source, flags, text):
    found = regress.Regex(source, flags).find(text)
    return found and text.encode()[found.range()].decode()


@settings(max_examples=600)
@given(SOURCES, st.sampled_from(["", "i", "m", "s", "im"]), st.text("abAcéÉ长1 _-&|[{}e\n\r\u2003", max_size=7))
def test_patterns_match_what_they_match_in_javascript(source, flags, text):
    assert ours(source, flags, text) == javascripts(source, flags, text)


@pytest.mark.parametrize(
    ("source", "flags", "text"),
    [
        (r"(?<w>a+)b\k<w>", "", "aabaa"),
        (r"(a)?b\1c", "", "bc"),
        (r"\p{Script=Han}+", "u", "a长城b"),
        (r"\p{L}", "", "p{L}"),
        (r"\u{1F600}", "u", "a😀"),
        (r"\ud83d\ude00", "u", "a😀"),
        ("ß", "i", "ss"),
        ("a$", "", "a\n"),
        (r"\bNPC\b", "i", "那个npc叫"),
        ("дракон", "i", "ДРАКОН"),
    ],
)
def test_the_corners_where_python_differs(source, flags, text):
    assert ours(source, flags, text) == javascripts(source, flags, text)


@pytest.mark.parametrize("source", ["(", "a)", "[a", "*a", "a**", "a++", "(?P<n>a)", "(?i)a", "a\\", "[b-a]", "a{2,1}"])
def test_what_javascript_refuses_is_refused(source):
    with pytest.raises(BadPattern):
        compile_pattern(source)


@pytest.mark.parametrize("source", ["(?:a{1000}){1000}", "a" * 10_001, "(" * 500 + ")" * 500], ids=range(3))
def test_a_pattern_too_large_to_compile_is_refused(source):
    with pytest.raises(BadPattern):
        compile_pattern(source)


def test_a_literal_needs_known_flags_without_repeats():
    assert [split_literal(text) for text in ("/a/gi", "/a/x", "/a/ii", "a", "//")] == [("a", "gi"), *[None] * 4]
