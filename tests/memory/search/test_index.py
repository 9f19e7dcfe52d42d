import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory.search import relevance
from memory.search.index import Index
from memory.search.passages import best_passage
from memory.search.values import Document
from tests.bench import paraphrase
from tests.support.embedding import ready_index


def documents(*texts):
    return [Document(number, text) for number, text in enumerate(texts)]


def found(index, text, embedder=None):
    return [match.id for match in index.search(text, embedder).ranked(10)]


@pytest.mark.parametrize(
    ("texts", "question"),
    [
        (["Sam plays chess.", "Sam painted two lighthouses."], "Am I painting a lighthouse?"),
        (["Sie wohnt in der Stadt.", "Sie hat zwei Katzen und einen Hund."], "Wie heißt die Katze?"),
        (["Elle habite dans une ville.", "Elle élève des chevaux avec son frère."], "Où est le cheval ?"),
        (["Оля живёт в Казани.", "У Оли две собаки."], "Как зовут мою собаку?"),
        (["小林在上海当护士。", "小林养了一只猫，叫团子。"], "我的猫叫什么名字？"),
        (["小林喜欢爬山。", "小林对花生过敏。"], "我对什么东西过敏来着？"),
        (["ユキは京都で働いている。", "ユキはピアノを習っている。"], "私がﾋﾟｱﾉを始めたのを覚えてる？"),
        (["ユキは犬を飼っている。", "ユキの妹は看護師だ。"], "妹の仕事は何だっけ？"),
        (["민수는 부산에 산다.", "민수는 고양이를 키운다."], "내 고양이는 잘 있어?"),
        (["สมชายชอบกาแฟ", "สมชายเลี้ยงแมวสองตัว"], "แมวของฉันชื่ออะไร"),
    ],
)
def test_words_alone_recall_a_fact_in_its_own_language(texts, question):
    matches = Index(documents(*texts)).search(question).ranked(10)
    assert [match.id for match in relevance.relevant_facts(matches)] == [1]


def test_a_word_that_all_of_a_few_facts_share_still_recalls_them():
    index = Index(documents(*(f"Sam has a parrot called {name}." for name in ("Polly", "Kiwi", "Bosun"))))
    assert len(relevance.relevant_facts(index.search("What is my parrot called?").ranked(10))) == 3


def test_an_index_changes_its_language_as_its_first_documents_arrive():
    index = Index(documents("Berlin."))
    index.update([Document(1, "Sie hat die Häuser von ihrer Tante geerbt.")])
    assert (found(index, "das Haus"), found(index, "Berlin")) == ([1], [0])


def test_macros_are_not_words():
    assert found(Index(documents("{{char}}'s van is purple.")), "the char") == []


WORDS = ["bell", "tower", "salt", "crab", "map", "the"]
CHANGES = st.lists(
    st.one_of(st.none(), st.tuples(st.integers(0, 12), st.none() | st.lists(st.sampled_from(WORDS), max_size=3))),
    max_size=30,
)


@given(CHANGES)
def test_after_any_changes_and_merges_it_finds_exactly_what_it_holds(changes):
    index, held = Index(), {}
    for change in changes:
        if change is None:
            index.merge()
        elif change[1] is None:
            index.update([], removed=[change[0]])
            held.pop(change[0], None)
        else:
            index.update([Document(change[0], " ".join(change[1]))])
            held[change[0]] = change[1]
    for word in WORDS[:-1]:
        ids = [match.id for match in index.search(word).ranked(20)]
        assert sorted(ids) == sorted(id for id, words in held.items() if word in words)


def test_a_new_document_scores_as_it_would_in_a_rebuilt_index():
    texts = documents(*(f"salt crab number{n}" for n in range(40)), "salt bell tower")
    grown = Index(texts[:-1])
    grown.update(texts[-1:])
    assert np.allclose(grown.search("salt bell").words, Index(texts).search("salt bell").words)


@given(st.text(), st.text())
def test_any_text_can_be_indexed_searched_and_excerpted(text, query):
    assert found(Index(documents(text)), query) in ([], [0])
    start, end = best_passage(text * 20, query, "english", 60)
    assert len((text * 20)[start:end].encode()) <= 60


def test_a_passage_is_the_sentence_that_matches_and_what_follows():
    text = "We walked on. " * 20 + "The locker is in the gym. Its code is 4471. " + "Nothing else happened. " * 20
    assert text[slice(*best_passage(text, "my locker", "english", 50))] == "The locker is in the gym. Its code is 4471."


def test_meaning_finds_what_shares_no_word_and_survives_a_merge(embedder):
    index = ready_index(documents("Sam plays the cello.", "Sam is allergic to peanuts."), embedder)
    assert found(index, "Which instrument did I learn?") == []
    index.update([Document(2, "Sam drives a Fiat.")])
    index.merge()
    assert found(index, "Which instrument did I learn?", embedder)[0] == 0
    assert [document.id for document in index.awaiting(10)] == [2]


def test_meaning_finds_the_one_among_many(embedder):
    filler = [f"Invoice {n} was paid {n % 28 + 1} days late." for n in range(600)]
    index = ready_index(documents(*filler, "Sam plays the cello."), embedder)
    assert found(index, "Which musical instrument did I learn?", embedder)[0] == 600


@pytest.mark.parametrize(
    "text",
    [
        "古い鐘は雨の前にだけ鳴る。",
        "哑钟悬在西楼，已四十年不曾出声。",
        "Старый колокол звонит только перед дождём.",
        "Die alte Glocke läutet nur, wenn es bald regnet, und niemand kann sie heben.",
        "El faro está en el acantilado y lo cuida una mujer ciega desde hace treinta años.",
        "",
        "🙂 …",
    ],
)
def test_the_model_keeps_out_of_languages_that_it_does_not_know(embedder, text):
    assert embedder.document(text) is None


@pytest.mark.parametrize(
    "text", ["Sam is a vet.", "Wren's godmother has a tortoise called Galomali.", "bell " * 9000], ids=len
)
def test_the_model_reads_english_of_any_length(embedder, text):
    assert np.linalg.norm(embedder.document(text)) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("path", sorted(paraphrase.FOLDER.glob("book-*.toml")), ids=lambda path: path.stem)
def test_most_paraphrases_bring_their_entry_and_small_talk_hardly_any(embedder, path):
    figures = paraphrase.measure(paraphrase.read_book(path), embedder)
    assert figures["found"] >= 0.6 * figures["probes"]
    assert figures["wrong_entries"] <= 1
    assert figures["small_talk_bringing"] <= 0.05 * figures["small_talk"] > 0


@pytest.mark.parametrize("count", [1, 2, 3, 5, 8])
@pytest.mark.parametrize(
    ("fact", "question"),
    [
        ("Sam likes Blend{} tea.", "What tea do I like?"),
        ("Sam has a parrot called Polly{}.", "After scrubbing the kitchen I bought millet and seeds for the parrot."),
        ("小林养了一只猫，叫Miso{}。", "我的猫叫什么？"),
    ],
)
def test_facts_on_one_subject_do_not_hide_each_other(fact, question, count):
    index = Index(Document(number, fact.format(number)) for number in range(count))
    assert len(relevance.relevant_facts(index.search(question).ranked(64))) == count
    assert not relevance.relevant_facts(index.search("Nice weather today. 今天天气很好。").ranked(64))
