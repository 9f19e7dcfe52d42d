import re

NOTES = re.compile(r"<notes>\n(.*?)\n</notes>", re.DOTALL)


def flat(messages):
    """A request as one string, as a chat template would make it."""
    return "".join(f"\0{role}\0{text}" for role, text in messages)


def grows(earlier, later):
    """Whether the later request is the earlier one, plus its reply, plus more."""
    return later.messages[: len(earlier.messages) + 1] == [*earlier.messages, ("assistant", earlier.reply)]


def breaks(requests):
    return [index for index in range(1, len(requests)) if not grows(requests[index - 1], requests[index])]


def head(request):
    return request.messages[0][1]


def last_words(request):
    return request.messages[-1][1]


def tail(request, typed):
    return last_words(request).partition(typed)[2]
