"""How often lore is found by meaning when it should be, and when it should not.

Each line is asked alone. With no argument it reads the model-written books in `paraphrases/`; it also takes
scenario files, whose paraphrase probes it asks.
"""

import argparse
import json
import tomllib
from dataclasses import dataclass
from pathlib import Path

from memory.search import relevance
from memory.search.documents import entry_document
from memory.wording import language_of
from tests.support.embedding import DEFAULT_MODEL, ready_index, real_embedder

FOLDER = Path(__file__).with_name("paraphrases")


@dataclass
class Case:
    name: str
    documents: list
    probes: list  # Each a text, and the id of the entry that it means.


def read_book(path):
    entries = list(enumerate(tomllib.loads(path.read_text(encoding="utf-8"))["entries"]))
    documents = [entry_document(id, "", [key], content) for id, (key, content, *_) in entries]
    return Case(path.stem, documents, [(text, id) for id, (_, _, *texts) in entries for text in texts])


def read_scenario(path):
    scenario = json.loads(path.read_bytes())
    entries = json.loads((path.parent / scenario["card"]).read_bytes())["data"]["character_book"]["entries"]
    return Case(
        scenario["name"],
        [
            entry_document(entry["id"], entry["comment"], entry["keys"], entry["content"])
            for entry in entries
            if not entry["constant"]
        ],
        [
            (item.get("user") or item["question"], item["needs"][0])
            for item in scenario["turns"] + scenario["quiz"]
            if item.get("probe") == "paraphrase"
        ],
    )


def small_talk(language):
    lines = tomllib.loads((FOLDER / "small-talk.toml").read_text(encoding="utf-8")).get(language, "")
    return [line.strip() for line in lines.replace("\n", "|").split("|") if line.strip()]


def measure(case, embedder):
    index = ready_index(case.documents, embedder)

    def brought(text):
        return [match.id for match in relevance.clear_entries(index.search(text, embedder).strongest(relevance.FIELD))]

    answers = [(brought(text), meant) for text, meant in case.probes]
    chatter = small_talk(language_of(" ".join(document.text for document in case.documents[:5])))
    return {
        "book": case.name,
        "entries": len(case.documents),
        "probes": len(answers),
        "found": sum(meant in ids for ids, meant in answers),
        "wrong_entries": sum(id != meant for ids, meant in answers for id in ids),
        "small_talk": len(chatter),
        "small_talk_bringing": sum(bool(brought(line)) for line in chatter),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, default=sorted(FOLDER.glob("book-*.toml")))
    parser.add_argument("--model", default=DEFAULT_MODEL, help='a Hugging Face name, or "none"')
    options = parser.parse_args()
    for path in options.files:
        case = read_book(path) if path.suffix == ".toml" else read_scenario(path)
        print(json.dumps(measure(case, real_embedder(options.model))))


if __name__ == "__main__":
    main()
