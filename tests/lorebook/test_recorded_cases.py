"""`activated` is what SillyTavern 1.19.0 answered. `expected` replaces it where that answer is a bug."""

from pathlib import Path

from tests.bench.lore_cases import activations, read_cases


def test_the_scanner_agrees_with_every_recorded_case():
    cases = read_cases(Path(__file__).with_name("cases.jsonl"))
    wanted = {
        case["name"]: [step.get("expected", step["activated"]) for step in case.get("steps") or [case]]
        for case in cases
    }
    assert len(wanted) == 437
    assert {case["name"]: activations(case) for case in cases} == wanted
