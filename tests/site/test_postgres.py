from tests.support.server import Site
from tests.support.services import new_database

OUTLIVE_A_FULL_POOL = """
import psycopg
from django.db import connection
pool = connection.pool
pool.open()
for held in [pool.getconn() for _ in range(pool.max_size)]:
    pool.putconn(held)
with psycopg.connect(url, autocommit=True) as killer:
    killer.execute(
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity"
        " WHERE datname = current_database() AND pid <> pg_backend_pid()"
    )
with connection.cursor() as cursor:
    cursor.execute("SELECT 7")
    result = cursor.fetchone()[0]
"""


def test_the_first_query_works_after_every_pooled_connection_has_died(tmp_path, services):
    url = new_database(services["DATABASE_URL"])

    assert Site(tmp_path / "data", DATABASE_URL=url).run(OUTLIVE_A_FULL_POOL, url=url) == 7
