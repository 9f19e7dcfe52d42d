from datetime import datetime, timedelta, timezone
from random import Random

import pytest

from chatapp.macros.bounds import MacroLimit
from chatapp.macros.expand import expand
from chatapp.macros.scope import Scope


@pytest.fixture
def scope():
    return Scope(
        "Tobin",
        "Mara",
        fields={"description": "{{char}} rows.", "scenario": "Loop: {{scenario}}", "mesExamples": "<START>"},
        now=datetime(2027, 1, 2, 17, 18, tzinfo=timezone(timedelta(hours=1))),
        rng=Random(1),
        variables={"coins": 3, "mood": "calm"},
        last_message="Hello {{user}}",
        last_message_id=0,
        idle=timedelta(hours=3),
        outlets={"Tide": "High water."},
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{{char}} <BOT> <char> {{ USER }} <USER> {{group}}", "Tobin Tobin Tobin Mara Mara Tobin"),
        ("{{description}} {{personality}}|{{mesexamples}}", "Tobin rows. |<START>"),
        ("{{scenario}}", "Loop: "),
        ("{{original}} {{unknown::{{char}}}} {{hidden_key:x}}", "{{original}} {{unknown::Tobin}} {{hidden_key:x}}"),
        ("{{user's}} {{char name}} {{}} {{else}} {{/if}}", "{{user's}} {{char name}} {{}} {{else}} {{/if}}"),
        ('{"a": {"b": "{{char}}"}} {{{user}}} {{ open {{char}}', '{"a": {"b": "Tobin"}} {Mara} {{ open Tobin'),
        ("a{{// {{char}}\nnote}}{{comment: x}}{{noop}}{{//}}long{{///}}b", "ab"),
        ("a{{newline}}b{{space}}c{{space::2}}", "a\nb c  "),
        ("a\r\n\n{{// x}}{{trim}}\n{{noop}}\nb", "ab"),
        ("{{reverse:{{user}}}} {{reverse::ab}} {{reverse ab}}", "araM ba ba"),
        ("{{time}}|{{isotime}}|{{time_UTC+2}}|{{time::UTC-5}}", "5:18 PM|17:18|6:18 PM|11:18 AM"),
        ("{{date}}|{{isodate}}|{{weekday}}", "January 2, 2027|2027-01-02|Saturday"),
        ("{{datetimeformat ddd Do MMM YY [at] HH:mm Z}}", "Sat 2nd Jan 27 at 17:18 +01:00"),
        ("{{idle_duration}}|{{lastMessage}}|{{lastMessageId}}|{{input}}", "3 hours|Hello {{user}}|0|"),
        ("{{outlet::Tide}}{{outlet::none}}", "High water."),
        ("{{random:a\\,b}} {{random::a,b::a,b}} {{roll:1}} {{roll::3d1-1}} {{roll:x}}", "a,b a,b 1 2 {{roll:x}}"),
        ("{{getvar::coins}}{{getvar::unset}} {{.mood}} {{getglobalvar::mood}}", "3 calm "),
        ("{{addvar::coins::1.5}}{{incvar::coins}} {{decvar::new}}", "5.5 -1"),
        ("{{addvar::mood::{{space}}sea}}{{.mood}}", "calm sea"),
        ("{{setvar::{{char}}::a::b}}{{getvar::Tobin}}", "a::b"),
        ("{{setvar::mood::}}[{{.mood}}]{{setvar x}}\n  one\n  two\n{{/setvar}}{{.x}}", "[]one\ntwo"),
        ("{{$g = 9}}{{$g += 1}}{{$g++}} {{$g > 10}} {{.none ?? 4}} {{.mood == calm}}", "11 true 4 true"),
        ("{{deletevar::mood}}{{hasvar::mood}} {{hasvar::coins}}", "false true"),
        ("{{if .mood}} yes {{else}} no {{/if}}|{{if !description}}a{{else}}b{{/if}}", "yes|b"),
        ("{{if personality}}a{{/if}}{{if 0}}b{{/if}}{{if word}}c{{/if}}{{if 1::d}}", "cd"),
        ("{{if {{.coins > 2}}}}{{if off}}a{{else}}b{{/if}}{{else}}c{{/if}}", "b"),
        ("{{if false}}{{setvar::mood::angry}}{{/if}}{{.mood}}", "calm"),
        ("{{date of birth}} {{time of day}} {{$5}}", "{{date of birth}} {{time of day}} {{$5}}"),
        ("{{if .mood}}never closed", "{{if .mood}}never closed"),
    ],
)
def test_macros_expand(scope, text, expected):
    assert expand(text, scope) == expected


def test_original_stands_for_the_replaced_text(scope):
    assert expand("{{original}} Be brief.", scope, original="You are {{char}}.") == "You are Tobin. Be brief."


def test_writes_go_into_the_scope(scope):
    expand("{{setvar::a::1}}{{incglobalvar::b}}", scope)
    assert (scope.variables["a"], scope.global_variables) == ("1", {"b": "1"})


def test_random_draws_afresh_and_pick_is_fixed_by_the_chat(scope):
    assert {expand("{{random:a, b}}", scope) for _ in range(40)} == {"a", "b"}
    assert {int(expand("{{roll:2d3+1}}", scope)) for _ in range(200)} == {3, 4, 5, 6, 7}
    assert len({expand("{{pick::a::b::c}}", scope) for _ in range(40)}) == 1
    assert {expand("{{pick::a::b}}", Scope("c", "u", pick_seed=seed)) for seed in range(40)} == {"a", "b"}


@pytest.mark.parametrize(
    "text",
    [
        "{{setvar::a::xx}}" + "{{setvar::a::{{.a}}{{.a}}}}" * 60,
        "{{reverse:" * 5000 + "}}" * 5000,
        "{{if 1}}" * 5000 + "{{/if}}" * 5000,
        "{{char}}" * 100_000,
        "{{description}}",
    ],
    ids=["doubling", "nesting", "nested blocks", "many", "fields"],
)
def test_runaway_macros_are_refused(text):
    fields = {"description": "{{scenario}}" * 999, "scenario": "{{persona}}" * 999, "persona": "x" * 999}
    with pytest.raises(MacroLimit):
        expand(text, Scope("c", "u", fields=fields))
