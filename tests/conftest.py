from pathlib import Path

import pytest
from django.test import Client
from hypothesis import HealthCheck, settings

pytest_plugins = [
    "tests.support.server",
    "tests.support.browser",
    *(f"tests.support.{path.stem}" for path in sorted(Path(__file__).with_name("support").glob("*_fixtures.py"))),
]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def alice(django_user_model):
    """The administrator."""
    return django_user_model.objects.create_superuser("alice", password="alice-password")


@pytest.fixture
def bob(django_user_model):
    """A member."""
    return django_user_model.objects.create_user("bob", password="bob-password")


def signed_in(user):
    client = Client()
    client.force_login(user)
    return client


@pytest.fixture
def alice_client(alice):
    return signed_in(alice)


@pytest.fixture
def bob_client(bob):
    return signed_in(bob)
