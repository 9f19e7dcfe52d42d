import pytest
from django import forms

from chatapp.preferences.declared import CHAT, EVERYWHERE, Settings
from chatapp.preferences.forms import OverridesForm
from chatapp.preferences.models import SiteOverrides
from chatapp.preferences.resolve import settings_for
from lorebook.models import Book


def as_shown(form, **changes):
    """What a browser would send for this form, after the changes."""
    values = {field.name: field.value() for field in form} | changes
    unticked = [name for name in values if isinstance(form.fields[name], forms.BooleanField) and not values[name]]
    return {form.add_prefix(n): "" if v is None else str(v) for n, v in values.items() if n not in unticked}


def save(client, url="/settings/", books=(), **changes):
    return client.post(url, as_shown(client.get(url).context["form"], **changes) | {"books": books})


def test_only_what_was_changed_is_stored(bob, bob_client):
    save(bob_client, thinking=True, lore_resident=False, recall_count=3)

    bob.refresh_from_db()
    assert bob.overrides == {"thinking": True, "lore_resident": False, "recall_count": 3}


def test_going_back_to_the_default_forgets_the_choice(bob, bob_client):
    save(bob_client, thinking=True, recall_count=3)
    save(bob_client, thinking=False, recall_count="")

    bob.refresh_from_db()
    assert bob.overrides == {}


def test_a_new_site_default_reaches_whoever_never_chose(alice_client, bob, bob_client):
    save(bob_client, recall_count=3)
    save(alice_client, "/settings/site/", recall_count=5, lore_depth=4)

    bob.refresh_from_db()
    assert (settings_for(bob).recall_count, settings_for(bob).lore_depth) == (3, 4)


def test_a_choice_outlasts_a_site_default_that_once_matched_it(alice_client, bob, bob_client):
    save(bob_client, recall_count=3)
    save(alice_client, "/settings/site/", recall_count=3)
    save(bob_client, theme="dark")

    bob.refresh_from_db()
    assert bob.overrides == {"recall_count": 3, "theme": "dark"}


@pytest.mark.parametrize(
    ("name", "value"), [("lore_budget", 101), ("layout", "sideways"), ("monthly_limit", "nan"), ("night_hour", "1.5")]
)
def test_a_bad_value_is_shown_at_its_field_and_nothing_is_saved(bob, bob_client, name, value):
    response = save(bob_client, thinking=True, **{name: value})

    bob.refresh_from_db()
    assert list(response.context["form"].errors) == [name]
    assert bob.overrides == {}


def test_a_member_cannot_set_what_belongs_to_the_site(bob, bob_client):
    bob_client.post("/settings/", {"setting-member_hosts": "localhost"})

    bob.refresh_from_db()
    assert "member_hosts" not in bob.overrides
    assert bob_client.post("/settings/site/", {}).status_code == 404


def test_a_chat_can_pin_the_inherited_value_and_keeps_what_the_form_does_not_show(db):
    holder = SiteOverrides(overrides={"summaries": True, "layout": "authored"})
    data = {"setting-thinking": "False", "setting-layout": "", "setting-reply_reserve": "0"}
    form = OverridesForm(CHAT, holder, Settings(), data, groups=["replies"])

    assert form.is_valid()
    form.save()
    assert holder.overrides == {"summaries": True, "thinking": False, "reply_reserve": 0}


def test_every_setting_is_on_some_form():
    shown = {name for scope in EVERYWHERE for name in OverridesForm(scope, SiteOverrides(), Settings()).fields}

    assert shown == set(Settings.model_fields)


def test_global_books_are_ones_own_or_shared(alice, bob, bob_client):
    own = Book.objects.create(owner=bob, name="Mine")
    shared = Book.objects.create(owner=alice, name="Everyone's", shared=True)
    private = Book.objects.create(owner=alice, name="Diary")

    save(bob_client, books=[own.pk, shared.pk])
    refused = save(bob_client, books=[private.pk])

    assert set(bob.books.all()) == {own, shared}
    assert "Diary" not in refused.text


def test_theme_and_language_are_applied(bob_client):
    save(bob_client, theme="dark", language="zh-hans")

    assert '<html lang="zh-hans" data-theme="dark">' in bob_client.get("/settings/").text


@pytest.mark.parametrize(("sent", "kept"), [("Asia%2FShanghai", "Asia/Shanghai"), ("..%2Fetc", "UTC")])
def test_the_time_zone_follows_the_browser(bob, bob_client, sent, kept):
    bob_client.cookies["time_zone"] = sent
    bob_client.get("/settings/")

    bob.refresh_from_db()
    assert bob.time_zone == kept
