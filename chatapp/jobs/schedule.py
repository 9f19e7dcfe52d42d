"""Work that beat starts at intervals."""

from collections.abc import Callable
from typing import TypeVar

Chore = TypeVar("Chore", bound=Callable[[], object])

SCHEDULE: dict[str, tuple[float, Callable[[], object]]] = {}


def every(seconds: float) -> Callable[[Chore], Chore]:
    """In a package's `tasks.py`: runs the function when the site starts, and then at this interval.

    Beat remembers nothing, so the function asks the database what is due, and enqueues whatever takes long.
    """

    def register(function: Chore) -> Chore:
        SCHEDULE[f"{function.__module__}.{function.__name__}"] = (seconds, function)
        return function

    return register
