import os

import pytest


def require(condition, why):
    """Skips on a machine that lacks something, saying what. CI must have everything, so there it fails."""
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(why)
