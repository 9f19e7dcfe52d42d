"""Turns the site's routes into addresses of one person's things."""

import re

from django.contrib.contenttypes.models import ContentType
from django.urls import get_resolver

from chatapp.accounts.models import Invitation

PARAMETER = re.compile(r"\(\?P<(\w+)>.*?\)|<(?:\w+:)?(\w+)>")


def walk(patterns=None, prefix="", namespace=""):
    """Each route's name and pattern."""
    for route in get_resolver().url_patterns if patterns is None else patterns:
        pattern = prefix + str(route.pattern)
        if hasattr(route, "url_patterns"):
            yield from walk(route.url_patterns, pattern, f"{route.namespace}:" if route.namespace else namespace)
        else:
            yield (namespace + route.name if route.name else pattern), pattern


class Addresses:
    def __init__(self, things):
        self.things = things
        self.ids = {name: thing.pk for name, thing in vars(things).items()}
        self.values = {f"{name}_id": pk for name, pk in self.ids.items()} | {
            "provider": "custom",
            "kind": "json",
            "size": "small",
            "app_label": "lorebook",
            "content_type_id": ContentType.objects.get_for_model(Invitation).pk,
            **dict.fromkeys(("token", "uidb64", "url", "rest"), "x"),
        }

    def url(self, pattern):
        kind = re.search(r"\b(book|entry|character|persona)", pattern)
        about = getattr(self.things, kind[0] if kind else "invitation")
        values = self.values | {"object_id": about.pk, "name": getattr(about, "picture", "x")}
        return "/" + PARAMETER.sub(lambda found: str(values[found[1] or found[2]]), pattern).replace("^", "").strip("$")
