"""Child processes that take one line of JSON, answer in lines of JSON, and cannot outlive their parent."""

import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any


class Child:
    def __init__(self, module: str, orders: dict[str, Any], log: Path) -> None:
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("wb") as errors:
            # -P keeps the folder that the site was started in from shadowing our packages.
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", module], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors
            )
        assert self.process.stdin
        # Not as arguments, where anyone on the machine could read the key.
        with suppress(OSError):
            self.process.stdin.write(json.dumps(orders).encode() + b"\n")
            self.process.stdin.flush()

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    def answers(self) -> Iterator[dict[str, Any]]:
        assert self.process.stdout
        return map(json.loads, self.process.stdout)

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        with suppress(OSError):
            assert self.process.stdin
            self.process.stdin.close()


class Parent:
    """The other end, inside the child."""

    def __init__(self) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches us too, but the parent decides when we stop.
        self.orders: dict[str, Any] = json.loads(sys.stdin.buffer.readline())
        # What libraries print goes to the log, and not among the answers.
        self._answers = os.dup(1)
        os.dup2(2, 1)
        threading.Thread(target=self._exit_with_parent, daemon=True).start()

    def tell(self, **answer: Any) -> None:
        os.write(self._answers, json.dumps(answer).encode() + b"\n")

    def _exit_with_parent(self) -> None:
        # However the parent ends, the system closes its end of the pipe.
        os.read(0, 1)
        os._exit(0)
