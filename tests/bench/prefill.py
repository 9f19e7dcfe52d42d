"""Sends each of the referee's logs to a fresh copy of the built-in starter model, through referee/time_prefill.py."""

import argparse
import asyncio
import runpy
import sys
import tempfile
import urllib.request
from pathlib import Path

from providers.builtin import files, names, servers
from tests.bench.refereeing import KIT

CONTEXT = 8192


async def time_log(model, log):
    async with servers.serving(model, CONTEXT, model.with_suffix(".log")) as server:
        opener = urllib.request.build_opener()
        opener.addheaders = [("Authorization", f"Bearer {server.key}")]
        urllib.request.install_opener(opener)
        sys.argv[1:] = [str(log), server.url]
        runpy.run_path(str(KIT / "time_prefill.py"), run_name="__main__")
    servers.stop_idle()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="+", type=Path)
    logs = parser.parse_args().logs
    with tempfile.TemporaryDirectory() as folder:
        model = files.download(names.STARTER, Path(folder), lambda share: None)
        for log in logs:
            print(log.name, end=" ", flush=True)
            asyncio.run(time_log(model, log))


if __name__ == "__main__":
    main()
