"""The part of a long text that bears on a query."""

import re

_SENTENCE = re.compile(r"\S.*?(?:[.!?…]+[\"'”’*_)]*(?=\s)|[。！？]+[”」』*）]*|$)", re.MULTILINE)


def best_passage(text: str, query: str, language: str, longest: int) -> tuple[int, int]:
    """The start and end of the sentence that shares most with the query, with what fits of those around it.

    `longest` is in UTF-8 bytes, which follow tokens more closely than characters do.
    """
    if _size(text) <= longest:
        return 0, len(text)

    from memory.search.terms import terms

    wanted = dict(terms(query, language))
    spans = [found.span() for found in _SENTENCE.finditer(text)] or [(0, 0)]
    # A stem is nearly always the start of its word, and looking for it is far quicker than stemming the text.
    sentences = [text[start:end].lower() for start, end in spans]
    worths = [sum(share for term, share in wanted.items() if term in sentence) for sentence in sentences]
    first = last = worths.index(max(worths))
    if _size(text[slice(*spans[first])]) > longest:
        start, end = spans[first]
        places = [place for term in wanted if (place := sentences[first].find(term)) >= 0]
        start += max(0, min(places, default=0) - longest // 12)
        return start, start + len(text[start:end].encode(errors="replace")[:longest].decode(errors="ignore"))

    # What follows a mention tends to explain it, so it is taken first.
    while True:
        if last + 1 < len(spans) and _size(text[spans[first][0] : spans[last + 1][1]]) <= longest:
            last += 1
        elif first and _size(text[spans[first - 1][0] : spans[last][1]]) <= longest:
            first -= 1
        else:
            return spans[first][0], spans[last][1]


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
