import json
import os
import subprocess

import pytest

from tests.bench.cost import cost_of
from tests.bench.refereeing import SCENARIOS, calls_in, run_tool
from tests.support.provider import Fail
from tests.support.server import LONGTALE


def replay(*arguments, **environment):
    command = [*LONGTALE, "replay", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", env=os.environ | environment)


@pytest.fixture
def scenario(tmp_path):
    (tmp_path / "card.json").write_text(json.dumps({"name": "Maren", "description": "A guide."}))
    path = tmp_path / "scenario.json"
    story = {"card": "card.json", "user_name": "Wren", "turns": [{"user": "One."}, {"user": "Two."}]}
    path.write_text(json.dumps(story, indent=1), encoding="utf-8-sig", newline="\r\n")
    return path


# SillyTavern's input cost, in millionths of a dollar, under the referee's two cache rules.
@pytest.mark.parametrize(
    ("name", "theirs", "share"),
    [("deep-lore", (4000, 3912), 0.30), ("ghost-story", (5027, 5098), 0.30), ("deep-lore-tail", (4104, 4753), 0.40)],
)
def test_a_short_chat_costs_a_fraction_of_sillytaverns(tmp_path, name, theirs, share):
    printed, score = cost_of(SCENARIOS / f"{name}.json", tmp_path / "log.jsonl", "--context", "65536")
    assert score["blocks"]["micro_usd"] <= share * theirs[0]
    assert score["units"]["micro_usd"] <= share * theirs[1]
    assert score["breaks"] == 0 or name.endswith("tail")
    found, asked = score["lore_recall"]["keyword"]
    assert (found, score["side_calls"]) == (asked, 0)
    assert printed.splitlines()[-1].split()[:2] == ["total", str(score["blocks"]["prompt_tokens"])]


def test_memories_change_without_a_break_and_are_extracted_from_the_cache(tmp_path):
    long = tmp_path / "long.json"
    long.write_text(run_tool("stretch.py", SCENARIOS / "slice-of-life.json", 50, 3, 4), encoding="utf-8")
    _, score = cost_of(long, tmp_path / "log.jsonl", "--context", "65536", "--extract")
    assert (score["breaks"], score["fact_recall"]) == (0, [4, 4])
    *_, last_turn = (call for call in calls_in(tmp_path / "log.jsonl") if call["turn"] is not None)
    extraction = calls_in(tmp_path / "log.jsonl")[-1]["body"]["messages"]
    assert extraction[:-2] == last_turn["body"]["messages"]


def test_replay_takes_a_profile_a_salt_and_settings_and_leaves_the_site_alone(scenario, provider, tmp_path):
    options = ["--provider", "deepseek", "--model", "deepseek-flash", "--api-key", "sk-x", "--salt", "pepper"]
    home = tmp_path / "site"
    done = replay(scenario, "--base-url", provider.url, *options, "--set", "thinking=true", LONGTALE_DATA_DIR=str(home))
    assert done.returncode == 0, done.stderr
    request = provider.requests[-1]
    assert request.text.startswith("[pepper]\nYou are Maren in a story with Wren.")
    assert (request.body["model"], request.body["thinking"]) == ("deepseek-flash", {"type": "enabled"})
    assert (len(provider.requests), request.headers["Authorization"]) == (2, "Bearer sk-x")
    assert not home.exists()


@pytest.mark.parametrize(
    ("options", "words"),
    [(["--set", "lore_residnet=0"], "lore_residnet"), (["--set", "lore_depth=deep"], "lore_depth"), ([], "Turn 1")],
)
def test_a_failure_names_its_cause(scenario, provider, options, words):
    provider.script(Fail(401))
    done = replay(scenario, "--base-url", provider.url, *options)
    assert done.returncode != 0
    assert words in done.stderr
    assert "Traceback" not in done.stderr
