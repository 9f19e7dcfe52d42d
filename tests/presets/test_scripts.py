import json

import pytest
from django.urls import reverse

from chatapp.characters.models import Character, CharacterChoices
from chatapp.macros.scope import Scope
from chatapp.presets.models import Preset, Script
from chatapp.presets.overhead import overhead_of
from chatapp.presets.script_files import read_script
from chatapp.presets.scripts import Scripts, scripts_for
from tests.characters.samples import SCRIPT, upload


def script(find, replacement, **more):
    return Script(**{"name": "S", "find": find, "replacement": replacement, "places": ["output"]} | more)


def shown(scripts, text, scope=None, **options):
    options = {"place": "output", "stage": "display"} | options
    return Scripts(scripts).apply(text, scope=scope or Scope("Dr. (X)", "Mara"), **options)


@pytest.mark.parametrize(
    ("one", "text", "expected"),
    [
        (script("a", "b"), "aa", "ba"),
        (script("/A/gi", "b"), "aa", "bb"),
        (script(r"/(\w)(?<n>\d)(x)?/", r"$<n>$1[$0|{{MATCH}}|$3$9$<no>]\1"), "a1", r"1a[a1|a1|]\1"),
        (script(r"/\[(.*?)\]/g", "$1", trim=["the ", "{{user}}"]), "the [the tideMara]", "the tide"),
        (script("x", "{{user}}"), "x {{char}}", "Mara {{char}}"),
        (script("/^{{char}}: /", "", pattern_macros=2), "Dr. (X): Hi", "Hi"),
        (script("/{{char}}/", "$1", pattern_macros=1), "Dr! X", "X"),
        (script("{{char}}", "no"), "Dr. (X)", "Dr. (X)"),
    ],
)
def test_scripts_replace_as_javascript_would(one, text, expected):
    assert shown([one], text) == expected


def test_a_script_keeps_to_its_place_stage_and_depth():
    both = [script("a", "b", stage="both", min_depth=1, max_depth=2, run_on_edit=False)]
    assert [shown(both, "a", depth=depth) for depth in range(4)] == ["a", "b", "b", "a"]
    assert [shown(both, "a", stage=stage) for stage in ("store", "display", "prompt")] == ["a", "b", "b"]
    assert shown(both, "a", place="input") == shown(both, "a", editing=True) == "a"


@pytest.mark.parametrize(
    ("options", "depth"),
    [({}, 0), ({"min_depth": 4}, 4), ({"max_depth": 0}, 1), ({"min_depth": 2, "max_depth": 5}, 6)],
)
def test_a_depth_range_unsettles_the_messages_that_will_cross_it(options, depth):
    assert Scripts([script("a", "", stage="prompt", **options)]).unstable_depth == depth
    assert Scripts([script("a", "", stage="display", **options)]).unstable_depth == 0


def test_only_a_stored_rewrite_rolls_dice_or_writes_variables():
    scope, options = Scope("c", "u"), {"find": r"/hp (\d)/", "replacement": "{{setvar::hp::$1}}{{roll:999999}}"}
    assert len({shown([script(**options, stage="prompt")], "hp 3", scope, stage="prompt") for _ in range(3)}) == 1
    assert scope.variables == {}
    shown([script(**options, stage="store")], "hp 3", scope, stage="store")
    assert scope.variables == {"hp": "3"}


@pytest.mark.parametrize(
    ("find", "replacement"),
    [(r"/^(a|aa)+$/", ""), ("/./g", "$0" * 20_000), ("/(/", ""), ("/./g", "{{char}}" * 1000)],
    ids=["slow", "huge", "broken", "macros"],
)
def test_a_runaway_script_is_skipped_and_flagged_and_the_rest_run(alice, find, replacement):
    for one in (script(find, replacement, owner=alice), script("!", "?", owner=alice)):
        one.save()
    assert shown(scripts_for(alice, None, None, None).scripts, "a" * 80 + "!") == "a" * 80 + "?"
    assert Script.objects.get(gave_up=True).find == find


def test_they_run_user_then_preset_then_card_once_allowed(alice, bob, django_assert_num_queries):
    preset, character = Preset.objects.create(owner=bob), Character.objects.create(owner=alice, shared=True)
    script("/$/", " card", owner=alice, character=character).save()
    script("/$/", " preset", owner=bob, preset=preset).save()
    script("/$/", " user", owner=bob, position=9).save()
    script("/$/", " off", owner=bob, enabled=False).save()
    script("/$/", " stranger", owner=alice).save()
    for allowed, expected in ((False, "> user preset"), (True, "> user preset card")):
        with django_assert_num_queries(1):
            scripts = scripts_for(bob, preset, character, CharacterChoices(scripts_allowed=allowed))
        assert shown(scripts.scripts, ">") == expected


def test_a_file_imports_once_and_exports_as_it_came(alice_client):
    for _ in range(2):
        alice_client.post(reverse("presets:import_scripts"), {"files": upload([SCRIPT])})
    exported = alice_client.get(reverse("presets:export_script", args=[Script.objects.get().pk]))
    assert json.loads(exported.content) == SCRIPT


def test_messy_values_read_as_clean_ones_and_a_broken_pattern_is_reported():
    messy = SCRIPT | {"placement": ["2"], "markdownOnly": "true", "disabled": "false", "minDepth": -1, "maxDepth": ""}
    assert read_script(messy).fields["fingerprint"] == read_script(SCRIPT).fields["fingerprint"]
    broken = read_script(SCRIPT | {"findRegex": "/(/"})
    assert (broken.fields["enabled"], "not valid" in broken.remarks[0]) == (False, True)


def test_the_editor_checks_tries_saves_and_orders(alice_client, bob_client):
    values = {"name": "One", "find": "/x/g", "replacement": "<b>", "places": "input", "stage": "store"}
    values["pattern_macros"] = 0
    new = reverse("presets:new_script")
    assert "not a usable pattern" in alice_client.post(new, values | {"find": "/(/"}).text
    assert "a&lt;b&gt;" in alice_client.post(reverse("presets:try_script"), values | {"sample": "ax"}).text
    for name in ("One", "Two"):
        alice_client.post(new, values | {"name": name})
    move = {"do": f"up:{Script.objects.get(name='Two').pk}"}
    assert bob_client.post(reverse("presets:change_script"), move).status_code == 404
    alice_client.post(reverse("presets:change_script"), move)
    assert [one.name for one in Script.objects.all()] == ["Two", "One"]


@pytest.mark.parametrize(
    ("replacement", "stage", "reasons"),
    [
        ("$1 at {{time}}", "prompt", ["It changes, because of {{time}}."]),
        ("{{getvar::mood}}", "both", ["It changes, because of {{getvar::mood}}."]),
        ("{{char}} {{match}} {{random::a::b}}", "prompt", []),
        ("{{time}}", "display", []),
        ("{{time}}", "store", []),
    ],
)
def test_a_script_that_rewrites_the_history_on_every_turn_is_listed_as_paid_again(alice, replacement, stage, reasons):
    script("(a)", replacement, stage=stage, owner=alice).save()
    assert [line.why for line in overhead_of(alice).lines] == reasons
