"""Counting how often someone asks. Each web process counts for itself, so no request waits on a shared store."""

import time
from collections import Counter
from collections.abc import Hashable


class RateLimit:
    def __init__(self, per_minute: int) -> None:
        self.per_minute = per_minute
        self._counts: Counter[Hashable] = Counter()
        self._minute_ends = 0.0

    def allows(self, who: Hashable) -> bool:
        if (now := time.monotonic()) >= self._minute_ends:
            self._counts, self._minute_ends = Counter(), now + 60
        self._counts[who] += 1
        return self._counts[who] <= self.per_minute

    def forget(self, who: Hashable) -> None:
        self._counts.pop(who, None)
