"""Django's settings. Environment variables choose between the embedded and the production set-up."""

from pathlib import Path

import django_stubs_ext
import environ
import platformdirs

django_stubs_ext.monkeypatch()
env = environ.Env()

PACKAGE_DIR = Path(__file__).resolve().parent.parent
# A wheel carries templates and static files inside the package; a checkout has them beside it.
ROOT_DIR = PACKAGE_DIR if (PACKAGE_DIR / "templates").is_dir() else PACKAGE_DIR.parent
DATA_DIR = Path(env("LONGTALE_DATA_DIR", default=platformdirs.user_data_dir("longtale", appauthor=False)))
DATA_DIR.mkdir(parents=True, exist_ok=True)
MEDIA_ROOT = DATA_DIR / "pictures"
MODELS_DIR = DATA_DIR / "models"

from chatapp.site.secrets import load_secrets  # noqa: E402

_secrets = load_secrets(DATA_DIR)
SECRET_KEY = _secrets["secret_key"]
ENCRYPTION_KEY = _secrets["encryption_key"]
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]"]

INSTALLED_APPS = [
    "lorebook",
    "unfold",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "memory",
    "chatapp.site",
    "chatapp.accounts",
    "chatapp.preferences",
    "chatapp.jobs",
    "chatapp.connections",
    "chatapp.characters",
    "chatapp.personas",
    "chatapp.presets",
    "chatapp.chats",
    "chatapp.turns",
    "chatapp.replies",
    "chatapp.reading",
    "chatapp.lore",
    "chatapp.memories",
    "chatapp.usage",
    "chatapp.moving",
    "chatapp.backups",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "servestatic.middleware.ServeStaticMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
]
ROOT_URLCONF = "chatapp.site.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ROOT_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    },
]
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": DATA_DIR / "longtale.sqlite3",
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": 20,
            "init_command": "PRAGMA journal_mode=WAL;PRAGMA synchronous=NORMAL",
        },
    }
}
CHANNEL_LAYERS = {"default": {"BACKEND": "channels.layers.InMemoryChannelLayer"}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
AUTH_USER_MODEL = "accounts.User"
LOGIN_URL = "/sign-in/"
TIME_ZONE = "UTC"
LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("zh-hans", "简体中文")]
LOCALE_PATHS = [PACKAGE_DIR / "locale"]
STATIC_URL = "/static/"
STATICFILES_DIRS = [ROOT_DIR / "static"]
SERVESTATIC_USE_FINDERS = True

# The lorebook package imports no other, so it is told where the site's own answers come from.
LOREBOOK_TOKEN_COUNTER = "providers.tokens.count_tokens"
LOREBOOK_SCAN_SETTINGS = "chatapp.lore.options.scan_settings_of_user"
UNFOLD = {"SITE_TITLE": "Longtale", "SITE_HEADER": "Longtale"}
