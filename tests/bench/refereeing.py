"""Runs the referee, which judges any client from outside, as a process."""

import json
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

KIT = Path(__file__).with_name("referee")
SCENARIOS = KIT / "scenarios"


def run_tool(name, *arguments):
    return subprocess.check_output([sys.executable, KIT / name, *map(str, arguments)], encoding="utf-8")


@contextmanager
def referee(scenario, log, tokens_per_second=0):
    """Yields its base URL."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = ["--port", port, "--log", log, "--tokens-per-second", tokens_per_second]
    command = [sys.executable, KIT / "referee.py", "serve", scenario, *map(str, options)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline(), "the referee did not start"
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.terminate()


def score(scenario, log):
    return json.loads(run_tool("referee.py", "score", scenario, log, "--json"))


def calls_in(log):
    return [json.loads(line) for line in Path(log).read_text(encoding="utf-8").splitlines()]
