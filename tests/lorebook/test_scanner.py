"""What the recorded cases leave out."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lorebook import matching
from lorebook.keys import key_regex
from lorebook.reasons import explain
from lorebook.scanner import reach
from lorebook.values import Logic, Position, Reason, ScanSettings, Source, Why
from tests.lorebook.scanning import book_of, entry, fired, held_back, run

SLOW_KEY = "/(a|aa)+$/"
SLOW_TEXT = "a" * 80 + "!"


def test_the_entry_that_reaches_the_budget_is_refused_and_so_is_every_later_one():
    book = book_of(
        entry("first", "bell", content="one two", order=3),
        entry("second", "bell", content="three four five", order=2),
        entry("tiny", "bell", content="six", order=1),
    )
    assert fired(book, "bell", budget=5) == ["first"]
    assert held_back(book, "bell", budget=5) == {"second": Why.BUDGET, "tiny": Why.BUDGET}
    assert fired(book, "bell", budget=7) == ["first", "second", "tiny"]


def test_an_entry_that_ignores_the_budget_is_admitted_and_counts_against_later_ones():
    free = entry("free", "bell", content="a b c d", ignore_budget=True, order=3)
    book = book_of(free, entry("small", "bell", order=2), free | {"title": "late", "order": 1})
    assert fired(book, "bell", budget=3) == ["free", "late"]


def test_a_spent_budget_ends_recursion():
    book = book_of(entry("a", "bell", content="smith"), entry("big", "bell", content="x " * 9), entry("b", "smith"))
    assert fired(book, "bell", budget=5) == ["a"]
    assert fired(book, "bell", budget=50) == ["a", "big", "b"]


def test_a_constant_entry_that_the_budget_cuts_is_reported():
    book = book_of(entry("keyed", "bell", content="a b c", order=200), entry("rule", constant=True, content="d e f"))
    assert [cut.title for cut in run(book, "bell", budget=5).cut_constants] == ["rule"]
    assert run(book, "hello", budget=5).cut_constants == []


def test_probability_is_rolled_once_per_scan_however_many_passes_follow():
    book = book_of(entry("luck", "bell", probability=30), entry("a", "bell", content="one"), entry("b", "one"))
    assert 240 < sum("luck" in fired(book, "bell", seed=seed) for seed in range(1000)) < 360


def test_probability_zero_never_fires_unless_it_is_switched_off():
    book = book_of(entry("never", "bell", probability=0), entry("off", "bell", probability=0, use_probability=False))
    assert fired(book, "bell") == ["off"]


def test_a_sticky_entry_does_not_roll_again():
    book = book_of(entry("luck", "bell", probability=20, sticky=5))
    timers = next(result.timers for seed in range(99) if (result := run(book, "bell", seed=seed)).active)
    assert all(fired(book, "bell", "x", "y", timers=timers, seed=seed) == ["luck"] for seed in range(20))


def test_a_group_draws_by_weight():
    book = book_of(*(entry(str(weight), "rain", group="sky", group_weight=weight) for weight in (0, 100, 300)))
    counts = Counter(tuple(fired(book, "rain", seed=seed)) for seed in range(1000))
    assert counts.keys() == {("100",), ("300",)}
    assert 690 < counts["300",] < 810


@pytest.mark.parametrize(
    ("order", "ranked"),
    [
        ("character", "CHAT PERSONA CHARACTER USER"),
        ("user", "CHAT PERSONA USER CHARACTER"),
        ("merged", "CHAT PERSONA USER CHARACTER"),
    ],
)
def test_books_rank_by_what_they_are_attached_to(order, ranked):
    books = [book_of(entry(source.name, "bell", order=id), id=id, source=source) for id, source in enumerate(Source)]
    assert fired(books[::-1], "bell", book_order=order) == ranked.split()


def test_recursion_crosses_books_and_a_book_attached_twice_counts_once():
    first, second = book_of(entry("bell", "bell", content="the smith"), id=1), book_of(entry("smith", "smith"), id=2)
    assert fired([first, second, first], "bell") == ["bell", "smith"]


def test_reasons_name_the_key_or_the_chain():
    book = book_of(
        entry("Bell", "gong", "bell", content="Cast by the smith."),
        entry("Smith", "smith", content="He lives by the forge."),
        entry("Forge", "/f.rge/"),
    )
    reasons = [item.reason for item in run(book, "A bell.").active]
    assert reasons[0] == Reason(Why.KEY, "bell")
    assert reasons[1] == Reason(Why.RECURSION, "smith", ("Bell",))
    assert explain(reasons[2].why, reasons[2].detail) == "through Bell → Smith → /f.rge/"


def test_each_entry_that_came_close_says_what_kept_it_out():
    book = book_of(
        entry("disabled", "bell", enabled=False),
        entry("generation", "bell", triggers=["swipe"]),
        entry("filter", "bell", filter_names=["Tobin"]),
        entry("delay", "bell", delay=9),
        entry("decorator", "bell", content="@@dont_activate\nText."),
        entry("too_far_back", "anvil", scan_depth=1),
        entry("inside_word", "bel"),
        entry("case", "Bell", case_sensitive=True),
        entry("secondary", "bell", secondary_keys=["rope"]),
        entry("veto", "bell", secondary_keys=["anvil"], logic=Logic.NOT_ANY),
        entry("needs_recursion", "bell", recursion_level=1),
        entry("chance", "bell", probability=0),
        entry("untouched", "harbour", delay=9),
        entry("untouched pattern", r"/\d+/", delay=9),
    )
    reasons = held_back(book, "An anvil.", "A bell.")
    assert list(reasons) == list(reasons.values())
    assert len(reasons) == 12
    assert all(explain(why, "x") != "x" for why in Why)


@pytest.mark.parametrize(
    ("rule", "fires"),
    [
        ({"filter_names": ["tobin"]}, True),
        ({"filter_names": ["Other"]}, False),
        ({"filter_names": ["Tobin"], "filter_tags": ["horror"]}, False),
        ({"filter_tags": ["sea", "horror"]}, True),
        ({"filter_tags": ["sea"], "filter_excludes": True}, False),
        ({"filter_names": ["Other"], "filter_excludes": True}, True),
    ],
)
def test_a_character_filter_tests_names_and_tags_separately(rule, fires):
    book = book_of(entry("a", "bell", **rule))
    assert bool(fired(book, "bell", character_names=["Tobin"], character_tags=["Sea"])) is fires


def test_extra_sources_count_only_for_the_entries_that_ask_and_notes_for_all():
    book = book_of(entry("asks", "knight", also_scan=["persona"]), entry("does not", "knight"), entry("noted", "storm"))
    assert fired(book, "Hello.", sources={"persona": "A knight."}, notes=["A storm."]) == ["asks", "noted"]


def test_entries_are_placed_by_ascending_order_and_outlets_by_descending():
    outlet = {"position": Position.OUTLET, "outlet": "rules"}
    result = run(
        book_of(
            entry("a", "bell", content="A", order=5),
            entry("b", "bell", content="B", order=5),
            entry("empty", "bell", content=""),
            entry("c", "bell", content="C", order=1, **outlet),
            entry("d", "bell", content="D", order=9, **outlet),
        ),
        "bell",
    )
    assert [item.text for item in result.in_prompt_order()] == ["C", "B", "A", "D"]
    assert result.outlets() == {"rules": "D\nC"}


def test_decorators_place_an_entry_and_leave_its_text():
    content = "@@unknown 1\n@@@role assistant\n@@reverse_depth 1\n@@@position before_desc\nText.\n@@activate"
    (item,) = run(book_of(entry("a", "bell", content=content)), "x", "y", "z", "bell").active
    assert (item.entry.position, item.entry.depth, item.entry.role) == (Position.AT_DEPTH, 3, "assistant")
    assert item.text == "Text.\n@@activate"


@pytest.mark.parametrize(
    ("line", "allows", "forbids"),
    [
        ("activate_only_every 3", {"replies_count": 6}, {"replies_count": 4}),
        ("activate_only_after 3", {"replies_count": 3}, {"replies_count": 2}),
        ("is_greeting 1", {"greeting_index": 1}, {}),
        ("is_user_icon Mira", {"persona_name": "Mira"}, {"persona_name": "Ash"}),
        ("additional_keys rope, chain", {"notes": ["a chain"]}, {}),
    ],
)
def test_a_decorator_sets_a_condition(line, allows, forbids):
    book = book_of(entry("a", "bell", content=f"@@{line}\nText."))
    assert (fired(book, "bell", **allows), fired(book, "bell", **forbids)) == (["a"], [])


def test_decorators_remember_an_earlier_match():
    book = book_of(
        entry("stays", "bell", content="@@keep_activate_after_match\nText."),
        entry("once", "bell", content="@@dont_activate_after_match\nText."),
    )
    timers = run(book, "bell").timers
    assert fired(book, "bell", timers=timers) == ["stays", "once"]
    assert fired(book, "bell", "x", "bell", timers=timers) == ["stays"]
    assert fired(book, "bell", "x", "y", timers=timers) == ["stays"]


def test_editing_an_entry_detaches_its_timers():
    timers = run(book_of(entry("a", "bell", sticky=9)), "bell").timers
    assert fired(book_of(entry("a", "bell", sticky=9)), "bell", "x", "y", timers=timers) == ["a"]
    assert fired(book_of(entry("a", "bell", sticky=9, content="New.")), "bell", "x", "y", timers=timers) == []


def test_an_entry_found_by_meaning_arrives_but_triggers_nothing():
    result = run(book_of(entry("bell", "bell", content="the smith"), entry("smith", "smith")), "Hi.", suggested=[0, 77])
    assert [(item.entry.title, item.reason.why) for item in result.active] == [("bell", Why.MEANING)]


@pytest.mark.parametrize(
    "rule",
    [
        {"enabled": False},
        {"delay": 5},
        {"filter_names": ["Other"]},
        {"group": "sky"},
        {"recursion_level": 1},
        {"secondary_keys": ["rope"]},
        {"by_meaning": False},
        {"probability": 0},
        {"triggers": ["swipe"]},
        {"content": "@@dont_activate\nText."},
    ],
)
def test_meaning_never_overrides_an_author(rule):
    assert fired(book_of(entry("a", "bell", **rule)), "Hi.", suggested=[0]) == []


def test_a_book_can_opt_out_of_meaning():
    assert fired(book_of(entry("a", "bell"), by_meaning=False), "Hi.", suggested=[0]) == []


def test_a_runaway_regex_times_out_and_the_other_entries_still_fire():
    result = run(book_of(entry("slow", SLOW_KEY), entry("fine", "/bel+/")), f"bell {SLOW_TEXT}")
    assert [item.entry.title for item in result.active] == ["fine"]
    assert result.slow_keys == ((0, SLOW_KEY),)
    assert result.skipped[0].reason == Reason(Why.TIMEOUT, SLOW_KEY)


def test_many_runaway_regexes_share_one_time_limit():
    book = book_of(*(entry(str(n), f"/(a|aa)+$|b{n}/") for n in range(200)), entry("plain", "bell"))
    result = run(book, f"bell {SLOW_TEXT}")
    assert 0 < len(result.slow_keys) < 200
    assert [item.entry.title for item in result.active] == ["plain"]


def test_a_scan_looks_only_at_the_entries_that_the_text_touches(monkeypatch):
    looked_at = set()
    find = matching.Matcher.find
    monkeypatch.setattr(matching.Matcher, "find", lambda *args: looked_at.add(args[1].title) or find(*args))
    spellings = ("w{}x", "/\\bw{}x(s|es)?/i", "{{{{char}}}}'s w{}x")
    book = book_of(*(entry(str(n), spellings[n % 3].format(n)) for n in range(300)))
    assert fired(book, "w0x, W1Xes, Tobin's w2x", expand=lambda text: text.replace("{{char}}", "Tobin")) == [*"012"]
    assert looked_at == {*"012"}


FRAGMENTS = [
    "ab",
    "a",
    "B",
    "ß",
    "İ",
    "ı",
    "Σ",
    "ς",
    "|",
    "(",
    "(?:",
    "(?!",
    "(?=",
    ")",
    "?",
    "*",
    "+",
    "{0}",
    ".",
    "[ab]",
]


@given(
    st.lists(st.sampled_from(FRAGMENTS), min_size=1, max_size=7).map("".join),
    st.sampled_from(["", "i"]),
    st.text("abABßẞİıiIΣσς ", max_size=8),
)
def test_looking_a_regex_key_up_never_hides_a_match(source, flags, text):
    if pattern := key_regex(key := f"/{source}/{flags}"):
        assert bool(fired(book_of(entry("a", key)), text)) == bool(pattern.search(f"\x01{f'Mira: {text}'.strip()}"))


def test_reach_covers_the_deepest_entry_and_widening():
    books = [book_of(entry("a", "bell", scan_depth=7))]
    assert reach([], ScanSettings()) == 2
    assert reach(books, ScanSettings()) == 7
    assert reach(books, ScanSettings(min_activations=1, min_activations_depth_max=30)) == 30
