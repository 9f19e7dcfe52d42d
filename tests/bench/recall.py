"""For every question of a LoCoMo-style file, prints the indexes of the 8 observations that the search ranks first."""

import argparse
import datetime
import json
import re
from pathlib import Path

from memory.search.documents import fact_document
from tests.support.embedding import DEFAULT_MODEL, ready_index, real_embedder

PLACES = 8


def date_in(text):
    """The day in a session's date, such as "1:56 pm on 8 May, 2023"."""
    try:
        day = " ".join(re.search(r"(\d{1,2}) ([A-Za-z]+),? (\d{4})", text).groups())
        return datetime.datetime.strptime(day, "%d %B %Y").replace(tzinfo=datetime.UTC).date()
    except (AttributeError, ValueError):
        return None


def documents_of(conversation):
    """Each observation as the site would index it: a fact with its names, its date and the turns it came from."""
    sessions = conversation["sessions"]
    turns = {
        turn["id"]: f"{turn['text']} {turn.get('image_caption') or ''}"
        for session in sessions
        for turn in session["turns"]
    }
    observations = [(each, session) for session in sessions for each in session["observations"]]
    return [
        fact_document(
            number,
            each["text"],
            [each["speaker"]],
            date_in(session.get("date") or ""),
            [turns[id] for id in each["turn_ids"] if id in turns],
        )
        for number, (each, session) in enumerate(observations)
    ]


def rankings(conversation, embedder):
    documents = documents_of(conversation)
    index = ready_index(documents, embedder)
    for item in conversation["qa"]:
        scores = index.search(item["question"], embedder, speakers=" ".join(conversation["speakers"]))
        matched = [match.id for match in scores.ranked(PLACES)]
        # Those that match nothing are tied, and a tie goes to the earlier one.
        yield list(dict.fromkeys([*matched, *range(len(documents))]))[:PLACES]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--model", default=DEFAULT_MODEL, help='a Hugging Face name, or "none"')
    options = parser.parse_args()
    embedder = real_embedder(options.model)
    for conversation in json.loads(options.file.read_bytes()):
        for ranking in rankings(conversation, embedder):
            print(json.dumps(ranking))


if __name__ == "__main__":
    main()
