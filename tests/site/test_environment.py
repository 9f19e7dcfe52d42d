import pytest

from chatapp.site.environment import READERS, BadEnvironment, read_environment
from chatapp.site.secrets import load_secrets
from tests.support.server import REPOSITORY, Site


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("LONGTALE_URL", "https://example.com/tales"),
        ("LONGTALE_URL", "https://example.com:port"),
        ("LONGTALE_HOSTS", "http://example.com"),
        ("LONGTALE_PROXIES", "nginx"),
        ("LONGTALE_LOG_LEVEL", "loud"),
        ("LONGTALE_DATABASE_PASSWORD_FILE", "/no/such/file"),
        ("LONGTALE_PORT", "80"),
        ("DATABASE_URL", "mysql://me:hunter2@db/tales"),
        ("DATABASE_URL", "postgres://me:hunter2/x@db/tales"),
        ("REDIS_URL", "localhost:6379"),
    ],
)
def test_a_bad_variable_is_named_and_no_password_is(name, value):
    with pytest.raises(BadEnvironment, match=name) as refusal:
        read_environment({name: value})

    assert "hunter2" not in str(refusal.value)


def test_a_typo_gets_a_suggestion():
    with pytest.raises(BadEnvironment, match="Did you mean LONGTALE_DATA_DIR"):
        read_environment({"LONGTALE_DATADIR": "x"})


def test_values_are_read_as_people_write_them():
    read = read_environment(
        {"LONGTALE_URL": " HTTPS://Tales.example.com:443/\r", "LONGTALE_HOSTS": "NAS, nas.lan", "REDIS_URL": ""}
    )

    assert (read.url, read.hosts, read.redis_url) == ("https://tales.example.com", ("nas", "nas.lan"), "")


def test_every_variable_is_documented():
    page = (REPOSITORY / "docs/hosting.md").read_text(encoding="utf-8")

    assert [name for name in READERS if f"`{name}`" not in page] == []


def test_secrets_are_made_once_and_damaged_ones_are_not_replaced(tmp_path):
    assert load_secrets(tmp_path / "a") == load_secrets(tmp_path / "a") != load_secrets(tmp_path / "b")

    (tmp_path / "a/secrets.json").write_text("{")
    with pytest.raises(BadEnvironment, match=r"secrets\.json is damaged"):
        load_secrets(tmp_path / "a")


def test_an_unusable_data_folder_is_named(tmp_path):
    (tmp_path / "file").touch()
    done = Site(tmp_path / "file").command("check")

    assert "LONGTALE_DATA_DIR" in done.stderr and "Traceback" not in done.stderr


def test_production_settings_pass_djangos_deployment_checks(tmp_path, services):
    site = Site(tmp_path / "data", LONGTALE_URL="https://tales.example.com", **services)
    done = site.command("check", "--deploy", "--fail-level", "WARNING")

    assert "no issues (0 silenced)" in done.stdout, done.stderr
