import io

import pytest

from chatapp.characters.actions import import_card
from tests.characters.samples import as_png, card


@pytest.fixture(autouse=True)
def pictures(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "pictures"
    settings.MEDIA_ROOT.mkdir()
    return settings.MEDIA_ROOT


@pytest.fixture
def odile(alice):
    return import_card(alice, io.BytesIO(as_png(("chara", card()))))
