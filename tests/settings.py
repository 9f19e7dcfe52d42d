"""The site's own settings, on a throwaway data folder."""

import atexit
import os
import shutil
import tempfile

# A developer's own site is not the tests' business.
for _name in [name for name in os.environ if name.startswith("LONGTALE_")]:
    del os.environ[_name]
os.environ["LONGTALE_DATA_DIR"] = tempfile.mkdtemp(prefix="longtale-tests-")
atexit.register(shutil.rmtree, os.environ["LONGTALE_DATA_DIR"], ignore_errors=True)
# Nothing is downloaded unless a test asks.
os.environ["LONGTALE_EMBEDDING_MODEL"] = "none"

from chatapp.site.settings import *  # noqa: F403
from chatapp.site.settings import DATA_DIR, DATABASES

if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # A file, so that threads lock each other as they do in use.
    DATABASES["default"]["TEST"] = {"NAME": DATA_DIR / "test.sqlite3"}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
