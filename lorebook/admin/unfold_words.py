"""Unfold ships no translations. Naming the words of its pages here puts them in our catalogue."""

from django.utils.translation import gettext_noop

gettext_noop("Apply Filters")
gettext_noop("Expand row")
gettext_noop("False")
gettext_noop("General")
gettext_noop("No results found")
gettext_noop("Reset filters")
gettext_noop("Run")
gettext_noop("Select action")
gettext_noop("Select action to run")
gettext_noop("Select all rows")
gettext_noop("Select record")
gettext_noop("Select value")
gettext_noop("This page yielded into no results. Create a new item or reset your filters.")
gettext_noop("True")
gettext_noop("Type to search")
