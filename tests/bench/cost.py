"""Replays a scenario against the referee, and prints its score as one JSON line. Other options go to `replay`."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

from tests.bench.refereeing import referee, score
from tests.support.server import LONGTALE


def cost_of(scenario, log, *options):
    """What `replay` printed, and the referee's score."""
    with referee(scenario, log) as url:
        printed = subprocess.check_output(
            [*LONGTALE, "replay", scenario, "--base-url", url, *options], encoding="utf-8"
        )
    return printed, score(scenario, log)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenario", type=Path)
    parser.add_argument("--log", type=Path, help="keep the requests in this file")
    arguments, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        print(json.dumps(cost_of(arguments.scenario, arguments.log or Path(folder) / "log.jsonl", *options)[1]))


if __name__ == "__main__":
    main()
