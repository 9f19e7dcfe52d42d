"""Walks every URL and socket route with one person's ids, as everyone else."""

import pytest
from channels.testing import WebsocketCommunicator
from django.apps import apps
from django.conf import settings
from django.db import transaction
from django.test import Client

from chatapp.accounts.models import User
from chatapp.accounts.sockets import SIGNED_OUT
from chatapp.reading.consumer import NO_SUCH_CHAT
from chatapp.reading.routing import socket_urlpatterns
from chatapp.site.asgi import application
from tests.conftest import signed_in
from tests.site import routes
from tests.site.addresses import Addresses, walk
from tests.support.belongings import MARK, give_everything

pytestmark = pytest.mark.django_db(transaction=True)
METHODS = ("get", "post", "delete")


def test_every_route_is_known():
    known = [*routes.PUBLIC, *routes.PERSONAL, *routes.OWNED, *routes.ADMINISTRATORS, *routes.NOBODY]

    assert len(known) == len(set(known))
    assert {name for name, _pattern in walk()} == set(known), "Say who may use it in tests/site/routes.py."
    assert {str(route.pattern) for route in socket_urlpatterns} == routes.SOCKETS


class Walker(Addresses):
    def __init__(self, things):
        super().__init__(things)
        self.fields = self.ids | dict.fromkeys(("books", "attach"), things.book.pk)

    def urls(self, *kinds):
        return [self.url(pattern) for name, pattern in walk() if any(name in kind for kind in kinds)]

    def owned_urls(self):
        return [self.url(pattern) for name, pattern in walk() if name in routes.OWNED and "_id>" in pattern]

    def visit(self, user, url, method):
        """The status at which the visit ends. The owner's ids also ride in the query or the form."""
        client = signed_in(user) if user else Client()
        client.raise_request_exception = False
        response = getattr(client, method)(url, self.fields, follow=True)
        content = response.getvalue().decode(errors="ignore")
        assert MARK not in content + str(response.headers) + str(response.redirect_chain), f"{method} {url} leaks"
        if response.redirect_chain and response.request["PATH_INFO"] == "/sign-in/":
            return 401
        # The admin answers a missing object with a remark on its first page.
        return 404 if url.startswith("/admin/") and "Perhaps it was deleted" in content else response.status_code

    def unexpected(self, user, urls, expected):
        visits = [(method, url, self.visit(user, url, method)) for url in urls for method in METHODS]
        return [visit for visit in visits if visit[2] not in expected]


@pytest.fixture
def walker(provider):
    return Walker(give_everything(User.objects.create_superuser("carol"), provider))


@pytest.fixture
def nothing_changes(walker, provider, alice, bob):
    def stored():
        ours = [model for model in apps.get_models(include_auto_created=True) if model is not User]
        return {
            model._meta.label: list(model._base_manager.order_by("pk").values())
            for model in ours
            if model._meta.app_label not in ("sessions", "axes")
        } | {"owner": User.objects.values().get(username="carol"), "calls": len(provider.requests)}

    before = stored()
    yield
    assert stored() == before


def test_a_stranger_is_sent_to_sign_in(walker, nothing_changes):
    guarded = walker.urls(routes.PERSONAL, routes.OWNED, routes.ADMINISTRATORS, routes.NOBODY)

    assert walker.unexpected(None, guarded, {401}) == []
    assert walker.unexpected(None, walker.urls(routes.PUBLIC), {200, 401, 404, 405}) == []


@pytest.mark.parametrize("visitor", ["bob", "alice"])
def test_neither_a_member_nor_an_administrator_reaches_anothers_things(walker, nothing_changes, request, visitor):
    urls = walker.owned_urls() + walker.urls(routes.NOBODY)

    assert walker.unexpected(request.getfixturevalue(visitor), urls, {403, 404, 405}) == []


def test_a_member_reaches_no_administrators_page(walker, nothing_changes, bob):
    assert walker.unexpected(bob, walker.urls(routes.ADMINISTRATORS), {404, 405}) == []


def test_a_members_own_pages_show_nothing_of_anothers(walker, bob):
    urls = walker.urls(routes.PUBLIC, routes.PERSONAL)

    assert walker.unexpected(bob, urls, {200, 400, 401, 403, 404, 405, 422}) == []


def test_the_owner_does_reach_each_of_those_addresses(walker, monkeypatch):
    """Otherwise the refusals above could come from a wrong id."""
    monkeypatch.setattr("channels.db.close_old_connections", lambda: None)
    client, refused = signed_in(walker.things.user), []
    for url in walker.owned_urls():
        with transaction.atomic():
            response = client.get(url)
            if response.status_code == 405:
                response = client.post(url, walker.fields)
            if response.status_code in (403, 404, 405):
                refused.append(url)
            transaction.set_rollback(True)

    assert refused == []


def test_an_absurd_id_is_simply_not_found(walker, alice):
    walker.values |= {name: 10**30 for name in walker.values if name.endswith("_id")}
    urls = [url for url in walker.urls(routes.OWNED, routes.ADMINISTRATORS) if str(10**30) in url]

    assert walker.unexpected(alice, urls, {404, 405}) == []


@pytest.mark.parametrize("pattern", routes.SOCKETS)
async def test_a_socket_closes_on_everyone_but_its_owner(walker, client, alice_client, bob_client, pattern):
    for visitor, code in ((client, SIGNED_OUT), (bob_client, NO_SUCH_CHAT), (alice_client, NO_SUCH_CHAT)):
        cookie = visitor.cookies.get(settings.SESSION_COOKIE_NAME)
        headers = [(b"host", b"localhost"), (b"origin", b"http://localhost")]
        headers += [(b"cookie", f"{cookie.key}={cookie.value}".encode())] if cookie else []
        socket = WebsocketCommunicator(application, walker.url(pattern), headers)
        await socket.connect(30)

        assert (await socket.receive_output(30))["code"] == code
        await socket.disconnect()
