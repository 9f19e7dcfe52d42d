import pytest

from tests.support.needs import require


@pytest.fixture
def embedder():
    from tests.support.embedding import real_embedder

    require(real_embedder(), "The embedding model could not be downloaded.")
    return real_embedder()


@pytest.fixture
def embedding_model(db, embedder):
    """Makes the real model the site's, and is its name."""
    from chatapp.preferences.models import SiteOverrides
    from tests.support.embedding import model_folder

    name = str(model_folder())
    SiteOverrides.objects.create(overrides={"embedding_model": name})
    return name


@pytest.fixture(autouse=True)
def _search_at_rest(request):
    """Indexing that a test set off must not meet the emptying of its database."""
    if "transactional_db" in request.fixturenames:
        request.getfixturevalue("transactional_db")
    yield
    from memory.search import background

    assert background.finish(60)
