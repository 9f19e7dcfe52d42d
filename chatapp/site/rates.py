"""Counting how often someone asks. Each web process counts for itself, so no request waits on a shared store."""

import time
from collections import Counter
from collections.abc import Hashable

from django.http import HttpRequest, HttpResponse

from chatapp.site import limits
from chatapp.site.errors import too_many_requests
from chatapp.site.headers import View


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


def limit_requests(get_response: View) -> View:
    requests = RateLimit(limits.REQUESTS_PER_MINUTE)
    # Each of these may cost a password hash.
    strangers_posts = RateLimit(limits.STRANGER_POSTS_PER_MINUTE)

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.path == "/healthz":
            return get_response(request)
        address, user_id = request.META.get("REMOTE_ADDR"), request.user.pk
        allowed = requests.allows(user_id or address)
        if request.method == "POST" and not user_id:
            allowed &= strangers_posts.allows(address)
        return get_response(request) if allowed else too_many_requests(request)

    return middleware
