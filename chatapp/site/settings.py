"""Django's settings. Environment variables choose between the embedded and the production set-up."""

import hashlib
import os
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import django_stubs_ext
import environ

from chatapp.site import limits
from chatapp.site.environment import read_environment
from chatapp.site.secrets import load_secrets
from chatapp.site.static import static_version

django_stubs_ext.monkeypatch()
# Our matrices are small, and numpy would spend a fifth of a second starting threads for them.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
_env = read_environment(os.environ)

PACKAGE_DIR = Path(__file__).resolve().parent.parent
# A wheel carries templates and static files inside the package; a checkout has them beside it.
ROOT_DIR = PACKAGE_DIR if (PACKAGE_DIR / "templates").is_dir() else PACKAGE_DIR.parent
DATA_DIR = _env.data_dir
MEDIA_ROOT = DATA_DIR / "pictures"
MODELS_DIR = _env.models

_secrets = load_secrets(DATA_DIR)
SECRET_KEY = _secrets["secret_key"]
ENCRYPTION_KEY = _secrets["encryption_key"]

INSTALLED_APPS = [
    "lorebook",
    "unfold",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.forms",
    "axes",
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
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "chatapp.site.compression.CompressText",
    "django_htmx.middleware.HtmxMiddleware",
    "chatapp.site.headers.protective_headers",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "chatapp.site.rates.limit_requests",
    "chatapp.accounts.middleware.SignInRequired",
    "django.contrib.messages.middleware.MessageMiddleware",
    "chatapp.preferences.middleware.apply_preferences",
    "axes.middleware.AxesMiddleware",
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

# Storage and queues

if _env.database_url:
    _database: dict[str, Any] = environ.Env.db_url_config(_env.database_url, engine="chatapp.site.postgres")
    _database["OPTIONS"] = {
        "connect_timeout": 10,
        # Giving up early lets the next request try afresh, instead of after an ever longer back-off.
        "pool": {"min_size": 1, "max_size": 20, "timeout": 20, "reconnect_timeout": 3},
        **_database.get("OPTIONS", {}),
    }
    if _env.database_password_file:
        _database["PASSWORD"] = Path(_env.database_password_file).read_text(encoding="utf-8").strip()
else:
    _database = {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": DATA_DIR / "longtale.sqlite3",
        # For the thread that serves sockets. chatapp.site.lifespan closes the connections of requests.
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": 20,
            "init_command": "PRAGMA journal_mode=WAL;PRAGMA synchronous=NORMAL;PRAGMA secure_delete=ON",
        },
    }
DATABASES = {"default": _database}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

REDIS_URL = _env.redis_url
# One process does everything: there is no Redis, and Celery runs in threads.
EMBEDDED = not REDIS_URL
# Tells this site from others that share its Redis or its host name.
SITE_KEY = "longtale-" + hashlib.sha256(f"site name {SECRET_KEY}".encode()).hexdigest()[:8]
CHANNEL_LAYERS: dict[str, Any] = {
    "default": {"BACKEND": "chatapp.site.layer.EmbeddedLayer"}
    if EMBEDDED
    else {
        "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
        "CONFIG": {"hosts": [REDIS_URL], "prefix": SITE_KEY},
    }
}

# Addresses and HTTPS

SITE_URL = _env.url
SITE_HOSTS = ["localhost", *_env.hosts, *filter(None, [urlsplit(SITE_URL).hostname])]
# chatapp.site.gate checks the host of pages and sockets alike, and also admits IP addresses, which this list cannot.
ALLOWED_HOSTS = ["*"]
TRUSTED_PROXIES = list(_env.proxies)
CSRF_TRUSTED_ORIGINS = [SITE_URL] if SITE_URL else []
CSRF_FAILURE_VIEW = "chatapp.site.errors.stale_form"
if SITE_URL.startswith("https:"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_HOST = urlsplit(SITE_URL).netloc
    SECURE_REDIRECT_EXEMPT = ["^healthz$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

DATA_UPLOAD_MAX_MEMORY_SIZE = limits.FORM_BYTES
DATA_UPLOAD_MAX_NUMBER_FIELDS = limits.FORM_FIELDS
DATA_UPLOAD_MAX_NUMBER_FILES = limits.UPLOAD_FILES

# Accounts

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "/sign-in/"
LOGIN_REDIRECT_URL = "/"
# Browsers share cookies between the ports of a host, so Django's own name would clash with other local sites.
SESSION_COOKIE_NAME = f"{SITE_KEY}-session"
SESSION_COOKIE_AGE = 90 * 24 * 3600
PASSWORD_RESET_TIMEOUT = 24 * 3600
# `serve` lifts this when only this machine can reach the site.
FIRST_RUN_NEEDS_TOKEN = True

AXES_FAILURE_LIMIT = limits.SIGN_IN_FAILURES
AXES_COOLOFF_TIME = timedelta(minutes=limits.SIGN_IN_PAUSE_MINUTES)
# By the pair, so that a stranger's guesses do not lock the owner out, nor one member's a household.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_LOCKOUT_TEMPLATE = "accounts/locked_out.html"
AXES_DISABLE_ACCESS_LOG = True
AXES_ENABLE_ADMIN = False

# Pages

TIME_ZONE = "UTC"
LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("zh-hans", "简体中文")]
FORM_RENDERER = "chatapp.reading.form_renderer.FormRenderer"
LOCALE_PATHS = [PACKAGE_DIR / "locale"]
FORMAT_MODULE_PATH = "chatapp.locale"

STATICFILES_DIRS = [ROOT_DIR / "static"]
_static_version = static_version(ROOT_DIR / "static")
STATIC_URL = f"/static/{_static_version}/"
STATIC_ROOT = DATA_DIR / "static" / _static_version
STORAGES = {
    "default": {"BACKEND": "django.core.files.storage.FileSystemStorage"},
    "staticfiles": {"BACKEND": "servestatic.storage.CompressedStaticFilesStorage"},
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"()": "chatapp.site.logs.PlainFormatter"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["console"], "level": _env.log_level},
    "loggers": {
        "django": {"handlers": [], "level": _env.log_level},
        "celery": {"level": "WARNING"},
        "axes": {"level": "ERROR" if _env.log_level == "ERROR" else "WARNING"},
        # Warnings here are only the 404s and 403s of ordinary use.
        "django.request": {"level": "ERROR"},
    },
}

# Defaults of the declared settings that this installation changes, beneath the administrator's own choices.
SETTING_DEFAULTS = {"embedding_model": _env.embedding_model} if _env.embedding_model else {}

# The lorebook package imports no other, so it is told where the site's own answers come from.
LOREBOOK_TOKEN_COUNTER = "providers.tokens.count_tokens"
LOREBOOK_TRIAL = "chatapp.lore.trial.try_text"
UNFOLD = {"SITE_TITLE": "Longtale", "SITE_HEADER": "Longtale"}
