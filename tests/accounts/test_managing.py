import getpass
from pathlib import Path

import pytest
from django.apps import apps
from django.core.management import call_command
from django.test import Client
from django.urls import reverse

from chatapp.accounts.models import User
from chatapp.jobs.models import Job
from chatapp.jobs.queue import run_due
from chatapp.site import limits
from tests.accounts.test_entering import is_signed_in, sign_in
from tests.conftest import signed_in
from tests.support.belongings import give_everything

pytestmark = pytest.mark.django_db
NEW = {"new_password1": "another tale", "new_password2": "another tale"}


def test_changing_the_password_signs_out_only_the_other_devices(bob, bob_client):
    phone = signed_in(bob)

    bob_client.post("/account/", NEW | {"password": "bob-password"})

    assert is_signed_in(bob_client) and not is_signed_in(phone)
    assert is_signed_in(sign_in("bob", "another tale"))


def test_the_current_password_cannot_be_guessed_from_an_open_tab(bob, bob_client):
    for _ in range(limits.SIGN_IN_FAILURES):
        bob_client.post("/account/", NEW | {"password": "guess"})

    assert bob_client.post("/account/", NEW | {"password": "bob-password"}).status_code == 429
    bob.refresh_from_db()
    assert bob.check_password("bob-password")


def test_a_reset_link_works_once_and_ends_other_sign_ins(alice_client, bob, bob_client):
    link = alice_client.post(reverse("accounts:reset_link", args=[bob.pk])).context["link"]
    forgetful = Client()

    forgetful.post(forgetful.get(link).url, NEW)

    assert is_signed_in(forgetful) and not is_signed_in(bob_client)
    assert Client().get(link).status_code == 404


def test_a_reset_from_the_command_line_also_lifts_the_pause(bob, bob_client, monkeypatch):
    for _ in range(limits.SIGN_IN_FAILURES):
        sign_in("bob", "guess")
    monkeypatch.setattr(getpass, "getpass", lambda prompt: "another tale")

    call_command("changepassword", "bob")

    assert is_signed_in(sign_in("bob", "another tale")) and not is_signed_in(bob_client)


def test_deactivating_ends_sign_ins_for_good(alice_client, bob, bob_client):
    page = reverse("accounts:member", args=[bob.pk])

    alice_client.post(page, {})
    assert not is_signed_in(sign_in("bob", "bob-password"))
    alice_client.post(page, {"is_active": "on"})

    assert not is_signed_in(bob_client)
    assert is_signed_in(sign_in("bob", "bob-password"))


def test_the_site_always_keeps_an_administrator(alice, alice_client, bob):
    leaving = ("/account/delete/", {"password": "alice-password"})
    assert alice_client.post(reverse("accounts:member", args=[alice.pk]), {}).status_code == 404
    alice_client.post(*leaving)
    assert is_signed_in(alice_client)

    alice_client.post(reverse("accounts:member", args=[bob.pk]), {"is_active": "on", "is_superuser": "on"})
    alice_client.post(*leaving)
    run_due()

    assert User.objects.get() == bob


def test_deleting_asks_for_proof(alice_client, bob, bob_client):
    bob_client.post("/account/delete/", {"password": "guess"})
    alice_client.post(reverse("accounts:remove", args=[bob.pk]), {"name": "alice"})
    run_due()

    assert is_signed_in(bob_client)


def everything_stored(data_dir):
    bookkeeping = ("sessions", "contenttypes", "auth")
    models = [model for model in apps.get_models(include_auto_created=True) if model._meta.app_label not in bookkeeping]
    rows = {model._meta.label: model._base_manager.count() for model in models}
    rows[Job._meta.label] = Job.objects.exclude(owner=None).count()
    return rows, {path for path in Path(data_dir).rglob("*") if path.is_file() and ".sqlite3" not in path.name}


@pytest.mark.django_db(transaction=True)
def test_deleting_an_account_leaves_no_row_or_file_of_it_and_all_of_the_others(alice, alice_client, provider, settings):
    give_everything(alice, provider)
    before = everything_stored(settings.DATA_DIR)
    carol = User.objects.create_superuser("carol")
    give_everything(carol, provider)
    assert everything_stored(settings.DATA_DIR)[1] > before[1]

    alice_client.post(reverse("accounts:remove", args=[carol.pk]), {"name": "carol"})
    run_due()

    assert everything_stored(settings.DATA_DIR) == before
