from datetime import UTC, datetime, timedelta
from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

from chatapp.macros.expand import expand
from chatapp.macros.scope import Scope
from chatapp.macros.volatility import Split, is_volatile, split_head


def turn(number):
    return Scope(
        "Tobin",
        "Mara",
        fields={"personality": "Dry.\n\nIt is {{isodate}}.", "scenario": "{{setvar::a::field}}"},
        now=datetime(2027, 1, 1, tzinfo=UTC) + timedelta(hours=25 * number),
        rng=Random(number),
        variables={"a": number % 2, "b": "a" * (number % 3)} if number else {},
        last_message="a" * (number % 2),
    )


def test_only_the_volatile_paragraph_moves():
    assert split_head(["{{char}} rows.\n\nIt is\n{{isotime}}.\r\n\r\nHe sings.", "Plain."], turn(0)) == [
        Split("Tobin rows.\n\nHe sings.", "It is\n00:00.", ("{{isotime}}",)),
        Split("Plain."),
    ]


def test_a_field_is_split_by_its_own_paragraphs():
    assert split_head(["{{personality}}"], turn(0))[0][:2] == ("Dry.", "It is 2027-01-01.")


def test_a_volatile_block_moves_whole():
    [split] = split_head(["Top.\n\n{{if .a}}One.\n\nTwo.{{/if}}"], turn(1))
    assert split == Split("Top.", "One.\n\nTwo.", ("{{getvar::a}}",))


def test_variables_with_fixed_values_stay():
    texts = ["{{setvar::a::terse}}{{addvar::a::!}}", "Be {{.a}} {{if .a}}Really.{{/if}} {{pick::x::x}}"]
    assert split_head(texts, turn(1)) == [Split(""), Split("Be terse! Really. x")]


def test_a_variable_carries_volatility_to_its_readers():
    first, second = split_head(["Kept.{{setvar::a::{{isotime}}}}", "At {{.a}}"], turn(0))
    assert (first, second[:2]) == (Split("Kept."), ("", "At 00:00"))


def test_a_branch_not_taken_still_unsettles_what_it_would_write():
    texts = ["{{setvar::c::1}}{{setvar::d::2}}{{if .a}}{{setvar::c::0}}{{/if}}", "{{.c}}\n\n{{.d}}"]
    assert split_head(texts, turn(0))[1][:2] == ("2", "1")


def test_asking_about_volatility_changes_nothing():
    scope = turn(1)
    assert is_volatile("{{incvar::a}} {{roll:6}}", scope)
    assert not is_volatile("{{char}} {{setvar::a::5}}{{.a}}", scope)
    assert (scope.variables, scope.rng.random()) == (turn(1).variables, turn(1).rng.random())


FRAGMENTS = (
    "{{ }} { } :: : \n\n \n x a b ! {{if_ {{if_.a}} {{if_!.b}} {{if_.a++}} {{if_scenario}} {{if_lastMessage}} {{else}} "
    "{{/if}} {{/if}} {{setvar::a:: {{setvar::a::1}} {{setvar::b::0}} {{setvar:: {{/setvar}} {{addvar::a::2}} {{.a}} "
    "{{.b}} {{.a_||=_ {{getvar:: {{deletevar::a}} {{incvar::b}} {{random::a::b}} {{random: {{pick:: {{roll: {{time}} "
    "{{trim}} {{// {{char}} <USER> {{scenario}} {{personality}} {{lastMessage}} {{reverse: {{datetimeformat_"
)
macro_texts = st.lists(
    st.sampled_from([fragment.replace("_", " ") for fragment in FRAGMENTS.split(" ")]) | st.text(max_size=2),
    max_size=25,
).map("".join)


@settings(max_examples=400)
@given(st.lists(macro_texts, max_size=3))
def test_the_stable_part_is_the_same_on_every_turn(texts):
    heads = {tuple(split.stable for split in split_head(texts, turn(number))) for number in range(6)}
    assert len(heads) == 1


@settings(max_examples=400)
@given(macro_texts)
def test_a_text_that_is_not_volatile_always_expands_alike(text):
    results = {expand(text, turn(number)) for number in range(4)}
    if not is_volatile(text, turn(0)):
        assert results == {split_head([text], turn(0))[0].stable}


@given(st.text().filter(lambda text: "{{" not in text and "<" not in text))
def test_text_around_a_macro_is_kept_exactly(text):
    assert expand(f"{text} {{{{char}}}} {text}", turn(0)) == f"{text} Tobin {text}"
