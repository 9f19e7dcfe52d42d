"""One thread that keeps this process's indexes in shape. They are in its memory, so no other worker could."""

import atexit
import logging
import threading
import time
from collections.abc import Callable, Hashable

from django.db import connection, transaction

logger = logging.getLogger(__name__)

Step = Callable[[], object]  # A short piece of work. It returns something true to be called again.

_due: dict[Hashable, tuple[float, Step]] = {}
_changed = threading.Condition()
_thread: threading.Thread | None = None
_stopping = False


def soon(key: Hashable, step: Step, *, delay: float = 0) -> None:
    """Runs the step once the current transaction is committed, unless one with this key is waiting."""
    transaction.on_commit(lambda: _add(key, step, delay))


def _add(key: Hashable, step: Step, delay: float) -> None:
    global _thread
    with _changed:
        _due.setdefault(key, (time.monotonic() + delay, step))
        _changed.notify_all()
        if _thread is None and not _stopping:
            _thread = threading.Thread(target=_work, name="search", daemon=True)
            _thread.start()


def _work() -> None:
    # Steps take turns, so one large book does not hold up everyone else's.
    while taken := _take():
        key, step = taken
        try:
            if step():
                _add(key, step, 0)
        except Exception:
            logger.exception("Indexing failed, and will be tried again on the next search.")
            connection.close()


def _take() -> tuple[Hashable, Step] | None:
    global _thread
    with _changed:
        while _due and not _stopping:
            key = min(_due, key=lambda key: _due[key][0])
            if (wait := _due[key][0] - time.monotonic()) <= 0:
                return key, _due.pop(key)[1]
            _changed.wait(wait)
        connection.close()
        _thread = None
        _changed.notify_all()
        return None


def finish(timeout: float) -> bool:
    """Starts what is waiting at once, and says whether all was done in time."""
    with _changed:
        _due.update({key: (0, step) for key, (_, step) in _due.items()})
        _changed.notify_all()
        return _changed.wait_for(lambda: _thread is None, timeout)


@atexit.register
def _stop() -> None:
    """A thread that is inside the model when the interpreter exits aborts the process."""
    global _stopping
    _stopping = True
    finish(5)
