import resource
from contextlib import contextmanager

import psutil
import pytest

from tests.support.services import Postgres, Redis


@pytest.fixture(scope="package")
def own_servers():
    """Not the suite's, since these get restarted."""
    with Postgres() as postgres, Redis() as redis:
        yield postgres, redis


@pytest.fixture
def production(make_production_site, own_servers):
    postgres, redis = own_servers
    site = make_production_site({"DATABASE_URL": postgres.url, "REDIS_URL": redis.url})
    site.postgres, site.redis = postgres, redis
    return site


@pytest.fixture
def embedded(make_site):
    return make_site().start()


@pytest.fixture
def full_disk():
    """`with full_disk(site):` makes every write of the server to a file fail, without needing a volume of its own."""
    if not hasattr(resource, "prlimit"):
        pytest.skip("Only Linux can limit another process's files.")

    @contextmanager
    def full(site):
        server = psutil.Process(site.process.pid)
        before = server.rlimit(resource.RLIMIT_FSIZE)
        server.rlimit(resource.RLIMIT_FSIZE, (0, before[1]))
        yield
        server.rlimit(resource.RLIMIT_FSIZE, before)

    return full
