from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.http import Http404
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from chatapp.accounts import actions, first_run
from chatapp.accounts.models import Invitation, User
from chatapp.personas.access import default_persona
from chatapp.preferences.models import SiteOverrides
from chatapp.site import limits

pytestmark = pytest.mark.django_db
ADA = {"username": "ada", "password1": "a long tale", "password2": "a long tale"}


def is_signed_in(client):
    return client.get("/account/").status_code == 200


def sign_in(name, password, address="127.0.0.1"):
    client = Client(REMOTE_ADDR=address)
    client.last = client.post("/sign-in/", {"username": name, "password": password})
    return client


@pytest.fixture
def on_loopback(settings):
    settings.FIRST_RUN_NEEDS_TOKEN = False


def test_first_run_makes_an_administrator_ready_to_chat(client, on_loopback):
    response = client.post("/welcome/", ADA)

    ada = User.objects.get()
    assert response.url == reverse("connections:new")
    assert ada.is_superuser and is_signed_in(client)
    assert default_persona(ada).name == "ada"
    assert ada.characters.count() == 2


def test_first_run_closes_for_good(client, on_loopback):
    client.post("/welcome/", ADA)
    User.objects.all().delete()

    assert Client().post("/welcome/", ADA).url == "/sign-in/"
    with pytest.raises(Http404):
        first_run.found_site(User(username="a-moment-late"))
    assert not User.objects.exists()


def test_beyond_loopback_first_run_needs_the_token(client):
    for token in ("", "0" * 24, "令牌"):
        assert "token" in client.post("/welcome/", ADA | {"token": token}).context["form"].errors
    assert first_run.token() not in client.get("/welcome/").text

    client.post("/welcome/", ADA | {"token": first_run.token()})
    assert is_signed_in(client)


def test_so_it_does_through_a_proxy(client, on_loopback):
    client.post("/welcome/", ADA, headers={"X-Forwarded-For": "203.0.113.9"})

    assert not User.objects.exists()


def test_a_name_signs_in_whatever_its_case(bob):
    assert is_signed_in(sign_in("Bob", "bob-password"))
    assert not is_signed_in(sign_in("bob", "Bob-password"))


def test_guessing_is_paused_for_the_guesser_alone(alice, bob):
    for attempt in range(limits.SIGN_IN_FAILURES):
        sign_in("BOB" if attempt % 2 else "bob", "guess")

    paused = sign_in("bob", "bob-password")
    assert paused.last.status_code == 429 and not is_signed_in(paused)
    assert is_signed_in(sign_in("bob", "bob-password", address="127.0.0.2"))
    assert is_signed_in(sign_in("alice", "alice-password"))
    assert "guess" not in AccessAttempt.objects.get().post_data

    AccessAttempt.objects.update(attempt_time=timezone.now() - timedelta(minutes=limits.SIGN_IN_PAUSE_MINUTES + 1))
    assert is_signed_in(sign_in("bob", "bob-password"))


@pytest.mark.parametrize("name", ["", "a\0b", "x" * 5000, "<b>\n"])
def test_odd_names_get_the_form_again(bob, name):
    assert sign_in(name, "guess").last.status_code == 200


def test_signing_in_leads_nowhere_but_this_site(client, bob):
    response = client.post("/sign-in/?next=//elsewhere.invalid/", {"username": "bob", "password": "bob-password"})

    assert response.url == "/"


def test_an_expired_sign_in_sends_htmx_to_the_sign_in_page_and_back(client, bob):
    headers = {"HX-Request": "true", "HX-Current-URL": "http://testserver/chats/7/?a=b"}
    response = client.post("/settings/", headers=headers)

    assert response.status_code == 401
    assert response["HX-Redirect"] == "/sign-in/?next=%2Fchats%2F7%2F%3Fa%3Db"


def test_sign_up_is_closed_until_opened(client, alice):
    assert client.post("/sign-up/", ADA).status_code == 404

    SiteOverrides.objects.create(overrides={"open_sign_up": True})
    client.post("/sign-up/", ADA | {"is_superuser": "on"})

    assert not User.objects.get(username="ada").is_superuser


def test_open_sign_up_makes_no_second_account_of_a_name(client, alice):
    SiteOverrides.objects.create(overrides={"open_sign_up": True})

    assert "username" in client.post("/sign-up/", ADA | {"username": "ALICE"}).context["form"].errors


def test_an_invitation_makes_one_member(client, alice_client):
    alice_client.post("/members/", {"note": "Ada"})
    invitation = Invitation.objects.get()
    link = invitation.get_absolute_url()
    assert link in alice_client.get("/members/").text

    client.post(link, ADA)

    assert is_signed_in(client) and not User.objects.get(username="ada").is_superuser
    assert Client().post(link, ADA | {"username": "eve"}).status_code == 404
    with pytest.raises(Http404):
        actions.open_account(User(username="a-moment-late"), invitation)


def test_a_mistake_in_the_form_does_not_use_up_the_invitation(client, alice):
    link = Invitation.objects.create(invited_by=alice).get_absolute_url()

    assert client.post(link, ADA | {"password1": "password", "password2": "password"}).context["form"].errors
    assert client.get(link).status_code == 200


def test_an_old_or_withdrawn_invitation_is_dead(client, alice, alice_client):
    old = Invitation.objects.create(invited_by=alice, expires=timezone.now())
    withdrawn = Invitation.objects.create(invited_by=alice)
    alice_client.post(reverse("accounts:withdraw", args=[withdrawn.pk]))

    for invitation in (old, withdrawn):
        assert client.post(invitation.get_absolute_url(), ADA).status_code == 404
