import pytest

from chatapp.jobs.models import Job
from chatapp.jobs.queue import run_due
from chatapp.lore import meaning
from chatapp.preferences.models import SiteOverrides
from chatapp.turns.setup import load_setup
from lorebook.models import Book
from memory.models import Vector
from memory.search import background, shelf
from memory.search.embedding import Embedder
from tests.support.embedding import DEFAULT_MODEL
from tests.support.needs import require

BELL = "Old Patience is a nine-ton bell of green bronze with no clapper. It rings one day before rain."
CRAB = "Anchorite crabs grow as large as hay carts and wear wreckage for shells."
IN_WORDS = "What about that green bronze bell with no clapper?"
IN_OTHER_WORDS = "Are those giant shellfish dressed in bits of sunken ships dangerous?"


@pytest.fixture
def bell(story):
    story.add_entry("Anchorite", CRAB)
    return story.add_entry("Patience", BELL)


def ready(story):
    setup = load_setup(story.chat)
    meaning.wait_until_ready(setup)
    return setup


def test_a_description_brings_its_entry_into_the_request(story, bell, embedding_model, provider):
    ready(story)
    story.say("That big bell nobody can lift")
    story.say("Good morning! How did you sleep?")
    assert BELL in provider.requests[0].text
    assert CRAB not in provider.requests[1].text


def test_without_the_model_words_serve_alone(story, bell):
    setup = load_setup(story.chat)
    assert (meaning.suggest(setup, IN_WORDS), meaning.suggest(setup, IN_OTHER_WORDS)) == ([bell.pk], [])
    assert not Vector.objects.exists()


def test_opening_a_chat_readies_its_books_in_the_background(story, bell, embedding_model):
    meaning.prepare(load_setup(story.chat))
    assert background.finish(60)
    assert len(meaning.suggest(load_setup(story.chat), IN_OTHER_WORDS)) == 1


@pytest.mark.parametrize(
    "fields",
    [
        {"enabled": False},
        {"by_meaning": False},
        {"group": "relics"},
        {"secondary_keys": ["tower"]},
        {"recursion_level": 1},
        {"delay": 50},
        {"filter_names": ["Someone Else"]},
    ],
    ids=str,
)
def test_it_never_overrides_the_author(story, provider, fields):
    story.add_entry("Patience", BELL, **fields)
    story.say(IN_WORDS)
    assert BELL not in provider.requests[0].text


def test_a_book_and_a_chat_can_each_opt_out(story, bell):
    story.set(lore_by_meaning=False)
    assert meaning.suggest(load_setup(story.chat), IN_WORDS) == []
    story.set(lore_by_meaning=True)
    book = Book.objects.get()
    book.by_meaning = False
    book.save()
    assert meaning.suggest(load_setup(story.chat), IN_WORDS) == []


def test_an_edit_is_obeyed_at_once_and_only_it_is_embedded_again(story, bell, embedding_model):
    assert meaning.suggest(ready(story), IN_WORDS) == [bell.pk]
    before = dict(Vector.objects.values_list("document_id", "text_hash"))
    bell.content = "Old Patience is a lame donkey who pulls the baker's wagon."
    bell.save()
    setup = load_setup(story.chat)
    assert meaning.suggest(setup, IN_WORDS) == []
    assert meaning.suggest(setup, "Who owns the lame donkey with the wagon?") == [bell.pk]
    ready(story)
    after = dict(Vector.objects.values_list("document_id", "text_hash"))
    assert [id for id in after if after[id] != before[id]] == [bell.pk]


def test_a_new_process_reads_the_stored_vectors(story, bell, embedding_model, monkeypatch):
    ready(story)
    assert background.finish(60)
    monkeypatch.setattr(shelf, "_shelf", type(shelf._shelf)())
    monkeypatch.delattr(Embedder, "document")
    assert len(meaning.suggest(ready(story), IN_OTHER_WORDS)) == 1


def test_vectors_go_with_their_entry_and_their_book(story, bell, embedding_model):
    ready(story)
    assert set(Vector.objects.values_list("model", flat=True)) == {embedding_model}
    bell.delete()
    ready(story)
    assert Vector.objects.count() == 1
    Book.objects.all().delete()
    assert not Vector.objects.exists()


def test_the_least_used_index_makes_room(make_story, monkeypatch):
    monkeypatch.setattr(shelf, "MOST_BYTES", 1000)
    stories = [make_story() for _ in range(6)]
    entries = [story.add_entry("Patience", BELL) for story in stories]
    for story, entry in [*zip(stories, entries, strict=True)] * 2:
        assert meaning.suggest(load_setup(story.chat), IN_WORDS) == [entry.pk]
    assert len(shelf._shelf) <= 3


def test_a_missing_model_is_asked_for_once_and_its_failure_names_the_cause(story, bell, tmp_path):
    SiteOverrides.objects.create(overrides={"embedding_model": str(tmp_path)})
    for _ in range(2):
        meaning.prepare(load_setup(story.chat))
        run_due()
    assert "needs tokenizer.json" in Job.objects.get(key__startswith="embedding").error
    assert meaning.suggest(load_setup(story.chat), IN_WORDS) == [bell.pk]


def test_a_broken_model_leaves_search_by_words(story, bell, tmp_path, caplog):
    for name in ("tokenizer.json", "model.onnx"):
        (tmp_path / name).write_text("cut off")
    SiteOverrides.objects.create(overrides={"embedding_model": str(tmp_path)})
    assert meaning.suggest(ready(story), IN_WORDS) == [bell.pk]
    assert "cannot be run" in caplog.text


def test_the_model_is_downloaded_by_a_job_and_then_used(story, bell, settings, tmp_path):
    settings.MODELS_DIR = tmp_path
    SiteOverrides.objects.create(overrides={"embedding_model": DEFAULT_MODEL})
    setup = load_setup(story.chat)
    assert meaning.suggest(setup, IN_OTHER_WORDS) == []
    assert not any(tmp_path.iterdir())
    meaning.prepare(setup)
    run_due()
    error = Job.objects.get(key__startswith="embedding").error
    require("could not be downloaded" not in error, error)
    assert background.finish(60)
    assert len(meaning.suggest(setup, IN_OTHER_WORDS)) == 1
