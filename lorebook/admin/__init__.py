"""The lore editor. Every signed-in user may use it, on their own books alone."""

import django.contrib.auth.admin  # noqa: F401  (it registers Group)
from django.contrib import admin
from django.contrib.auth.models import Group

from lorebook.admin.books import BookAdmin
from lorebook.admin.entries import EntryAdmin
from lorebook.models import Book, Entry

admin.site.register(Book, BookAdmin)
admin.site.register(Entry, EntryAdmin)
# Django's groups and permissions play no part in who may reach what.
admin.site.unregister(Group)
admin.site.enable_nav_sidebar = False
