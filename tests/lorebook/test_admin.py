import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from chatapp.characters.models import Character
from lorebook.actions import create_book
from lorebook.formats import read_book, write_world_info
from lorebook.models import Book, Entry
from tests.lorebook.test_formats import WORLD

BOOKS, ENTRIES = "/admin/lorebook/book/", "/admin/lorebook/entry/"


def make_book(owner, name="Marsh", count=2, **fields):
    entries = [
        {"keys": [f"key{n}", "长城"], "comment": f"{name} {n}", "content": f"About {name}."} for n in range(count)
    ]
    book = create_book(owner, read_book({"entries": entries}, name))
    Book.objects.filter(pk=book.pk).update(**fields)
    return book


def submit(client, url, **changes):
    """Post the page's form as a browser would."""
    form = client.get(url).context["adminform"].form
    values = {field.name: field.value() for field in form} | changes
    data = {name: "" if value is None else value for name, value in values.items()}
    return client.post(url, data | {"_save": ""}, headers={"Referer": url})


def act(client, action, rows, url=ENTRIES, **more):
    return client.post(url, {"action": action, "_selected_action": [row.pk for row in rows], **more}, follow=True)


@pytest.fixture
def book(bob):
    return make_book(bob)


def test_nobody_sees_another_users_book_not_even_the_administrator(book, bob_client, alice_client):
    entry = book.entries.first()
    submit(bob_client, entry.get_absolute_url(), title="Marsh secret")
    lookup = "/admin/autocomplete/?app_label=lorebook&model_name=entry&field_name=book&term=M"
    for url in (BOOKS, ENTRIES, f"{ENTRIES}?q=About", f"{ENTRIES}add/", lookup):
        assert "Marsh" not in alice_client.get(url, follow=True).text
        assert "Marsh" in bob_client.get(url, follow=True).text
    pages = [f"{BOOKS}{book.pk}/{page}/" for page in ("change", "history", "delete", "try", "export")]
    pages += [f"{ENTRIES}{entry.pk}/{page}/" for page in ("change", "history", "delete")]
    for url in (*pages, book.get_absolute_url()):
        assert (alice_client.get(url).status_code, bob_client.get(url).status_code) == (404, 200), url


def test_nobody_changes_or_writes_into_another_users_book(book, alice, alice_client):
    own = make_book(alice, "Own")
    before = write_world_info(book)
    act(alice_client, "disable", book.entries.all())
    act(alice_client, "delete_selected", book.entries.all(), post="yes")
    act(alice_client, "move", own.entries.all(), target=book.pk)
    act(alice_client, "copy", book.entries.all(), target=own.pk)
    assert submit(alice_client, f"{ENTRIES}add/", book=book.pk).context["errors"]
    assert (write_world_info(book), own.entries.count()) == (before, 2)


def test_a_shared_book_can_be_read_used_and_copied_but_not_changed(alice, bob, bob_client, book):
    shared = make_book(alice, "Common", shared=True)
    entry, before = shared.entries.first(), write_world_info(shared)
    assert "About Common" in bob_client.get(entry.get_absolute_url()).text
    assert bob_client.get(f"{BOOKS}{shared.pk}/change/").status_code == 200
    assert bob_client.post(entry.get_absolute_url(), {"title": "Mine"}).status_code == 403
    assert bob_client.get(f"{ENTRIES}{entry.pk}/history/").status_code == 404
    for action in ("disable", "duplicate", "move", "delete_selected"):
        act(bob_client, action, [entry], target=book.pk, post="yes")
    for action in ("delete_selected", "use_everywhere", "duplicate"):
        act(bob_client, action, [shared], BOOKS, post="yes")
    assert write_world_info(shared) == before
    assert list(bob.books.all()) == [shared]
    assert bob.own_books.get(name="Common (copy)", shared=False).entries.count() == 2


def test_only_an_administrator_shares(book, bob_client, alice, alice_client):
    own = make_book(alice)
    submit(bob_client, f"{BOOKS}{book.pk}/change/", shared=True)
    submit(alice_client, f"{BOOKS}{own.pk}/change/", shared=True)
    assert list(Book.objects.filter(shared=True)) == [own]


def test_saving_an_entry_untouched_changes_nothing(bob, bob_client):
    book = create_book(bob, read_book(WORLD))
    assert submit(bob_client, book.entries.get().get_absolute_url()).status_code == 302
    assert write_world_info(book) == WORLD


def test_keys_are_typed_as_a_comma_list(book, bob_client):
    entry = book.entries.first()
    submit(bob_client, entry.get_absolute_url(), keys="bell，钟, /a{1,2}/i", content="One\r\ntwo", resident="false")
    entry.refresh_from_db()
    assert (entry.keys, entry.content, entry.resident, entry.tokens) == (
        ["bell", "钟", "/a{1,2}/i"],
        "One\ntwo",
        False,
        3,
    )


def test_a_broken_regex_key_is_pointed_out(book, bob_client):
    assert "unmatched (" in submit(bob_client, book.entries.first().get_absolute_url(), keys="/a(/").text


def test_save_returns_to_where_the_user_came_from_but_never_to_another_site(book, bob_client):
    url = book.entries.first().get_absolute_url()
    assert submit(bob_client, f"{url}?back=/chats/3/").url == "/chats/3/"
    assert submit(bob_client, f"{url}?back=//example.org/").url == book.get_absolute_url()


def test_the_back_link_lasts_for_the_visit(book, bob_client):
    link = 'href="/chats/3/"'
    assert link in bob_client.get(f"{book.get_absolute_url()}&back=/chats/3/").text
    assert link in bob_client.get(BOOKS, headers={"Referer": f"http://testserver{ENTRIES}"}).text
    assert link not in bob_client.get(BOOKS, headers={"Referer": "http://testserver/"}).text


def test_a_new_book_is_attached_to_the_users_own_character_only(alice, bob, bob_client):
    characters = [Character.objects.create(owner=owner, name="Tobin", shared=True) for owner in (bob, alice)]
    for character in characters:
        submit(bob_client, f"{BOOKS}add/?character={character.pk}", name="New", everywhere=True)
    assert [character.books.count() for character in characters] == [1, 0]
    assert bob.books.count() == 2


def test_bulk_actions(book, bob, bob_client):
    first, second = book.entries.all()
    other = make_book(bob, "Other", count=1)
    act(bob_client, "disable", [first])
    act(bob_client, "make_passing", [first], select_across=1, url=book.get_absolute_url())
    act(bob_client, "duplicate", [first])
    assert "Other" in act(bob_client, "move", [second]).text
    act(bob_client, "move", [second], target=other.pk)
    assert list(book.entries.values_list("title", "enabled", "resident")) == [("Marsh 0", False, False)] * 2
    assert list(other.entries.order_by("uid").values_list("title", "resident")) == [
        ("Other 0", None),
        ("Marsh 1", False),
    ]
    act(bob_client, "delete_selected", [first], post="yes")
    act(bob_client, "delete_selected", [other], BOOKS, post="yes")
    assert Entry.objects.count() == 1


@pytest.mark.parametrize(
    ("query", "count"), [("q=key1", 1), ("q=长城", 2), ("kind=keyed", 2), ("kind=keyless", 0), ("residency=book", 2)]
)
def test_search_and_filters(book, bob_client, query, count):
    assert bob_client.get(f"{book.get_absolute_url()}&{query}").context["cl"].result_count == count


def test_pages_take_as_many_queries_for_a_large_book_as_for_a_small_one(bob, bob_client):
    def queries(book):
        with CaptureQueriesContext(connection) as captured:
            for url in (BOOKS, book.get_absolute_url(), f"{BOOKS}{book.pk}/delete/"):
                bob_client.get(url)
        return len(captured)

    assert queries(make_book(bob, count=2)) == queries(make_book(bob, count=200))


def test_try_it_shows_what_fires_and_what_does_not(book, bob_client):
    Entry.objects.create(book=book, title="<b>Chained</b>", keys=["Marsh"])
    Entry.objects.create(book=book, title="Late", keys=["{{user}}"], delay=5)
    page = bob_client.post(f"{BOOKS}{book.pk}/try/", {"text": "key0"}).text
    for words in ("Key “key0”", "Through Marsh 0 → Marsh", "&lt;b&gt;Chained", "It waits until the chat has 5"):
        assert words in page


def test_a_key_that_times_out_is_flagged_until_the_entry_is_edited(book, bob_client):
    entry = Entry.objects.create(book=book, keys=["/(a|aa)+$/"])
    bob_client.post(f"{BOOKS}{book.pk}/try/", {"text": "a" * 80 + "!"})
    for url in (book.get_absolute_url(), entry.get_absolute_url()):
        assert "took too long" in bob_client.get(url).text
    submit(bob_client, entry.get_absolute_url(), keys="a")
    assert "took too long" not in bob_client.get(entry.get_absolute_url()).text


def test_the_export_button_gives_world_info(bob, bob_client):
    book = create_book(bob, read_book(WORLD))
    assert bob_client.get(f"{BOOKS}{book.pk}/export/").json() == WORLD


def test_an_authors_markup_stays_text_for_owner_and_reader(alice, alice_client, bob_client):
    markup = "<img src=x>"
    book = make_book(alice, markup, shared=True, description=markup)
    texts = dict.fromkeys(("title", "content", "group", "outlet"), markup)
    entry = Entry.objects.create(book=book, keys=[markup], filter_names=[markup], **texts)
    submit(alice_client, entry.get_absolute_url(), sticky=2)
    pages = [f"{BOOKS}{book.pk}/{page}/" for page in ("change", "delete", "try")]
    pages += [f"{ENTRIES}{entry.pk}/{page}/" for page in ("change", "delete", "history")]
    for client in (alice_client, bob_client):
        for url in (BOOKS, book.get_absolute_url(), *pages):
            assert markup not in client.get(url).text, url
    assert markup not in act(alice_client, "delete_selected", [entry]).text
