import json
import secrets
from collections.abc import Iterable
from typing import Any

from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models, transaction
from django.db.models import Max
from django.urls import reverse
from django.utils.module_loading import import_string
from django.utils.translation import gettext_lazy as _

from lorebook.values import MAX_SCAN_DEPTH, Logic, Position

POSITIONS = {
    Position.BEFORE_CHARACTER.value: _("Before the character"),
    Position.AFTER_CHARACTER.value: _("After the character"),
    Position.NOTE_TOP.value: _("Above the author's note"),
    Position.NOTE_BOTTOM.value: _("Below the author's note"),
    Position.AT_DEPTH.value: _("In the chat, at a depth"),
    Position.BEFORE_EXAMPLES.value: _("Before the examples"),
    Position.AFTER_EXAMPLES.value: _("After the examples"),
    Position.OUTLET.value: _("In an outlet"),
}
LOGICS = {
    Logic.AND_ANY.value: _("One of them must match"),
    Logic.AND_ALL.value: _("All of them must match"),
    Logic.NOT_ANY.value: _("None of them may match"),
    Logic.NOT_ALL.value: _("Not all of them may match"),
}
ROLES = {"system": _("System"), "user": _("User"), "assistant": _("Assistant")}


def new_version() -> int:
    # Random, because a counter would repeat itself after a rollback or a restored backup.
    return secrets.randbits(62)


def count_tokens(text: str) -> int:
    return int(import_string(settings.LOREBOOK_TOKEN_COUNTER)(text))


class SearchableJSON(json.JSONEncoder):
    """SQLite searches JSON as it is written, so letters must not be escaped."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.ensure_ascii = False


class Book(models.Model):
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="own_books")
    name = models.CharField(_("name"), max_length=200)
    description = models.TextField(_("description"), blank=True)
    shared = models.BooleanField(_("shared"), default=False)
    resident = models.BooleanField(_("resident"), null=True, blank=True)
    by_meaning = models.BooleanField(_("find by meaning"), default=True)
    extra = models.JSONField(default=dict, blank=True, editable=False)  # Fields of an imported file, kept for export.
    # Changes with every change to the book or its entries. In-process caches are keyed on it.
    version = models.PositiveBigIntegerField(default=new_version, editable=False)

    class Meta:
        verbose_name = _("lorebook")
        verbose_name_plural = _("lorebooks")

    def __str__(self) -> str:
        return self.name

    def save(self, *args: Any, **options: Any) -> None:
        self.version = new_version()
        if options.get("update_fields"):
            options["update_fields"] = [*options["update_fields"], "version"]
        super().save(*args, **options)

    def get_absolute_url(self) -> str:
        return f"{reverse('admin:lorebook_entry_changelist')}?book={self.pk}"

    def next_uid(self) -> int:
        highest = self.entries.aggregate(highest=Max("uid"))["highest"]
        return 0 if highest is None else int(highest) + 1


def mark_changed(book_ids: Iterable[int]) -> None:
    Book.objects.filter(pk__in=set(book_ids)).update(version=new_version())


class EntryQuerySet(models.QuerySet["Entry"]):
    """Bulk changes renew the books' versions too."""

    def book_ids(self) -> list[int]:
        return list(self.order_by().values_list("book_id", flat=True).distinct())

    def update(self, **changes: Any) -> int:
        with transaction.atomic():
            mark_changed(self.book_ids())
            return super().update(**changes, version=new_version())

    def delete(self) -> tuple[int, dict[str, int]]:
        with transaction.atomic():
            mark_changed(self.book_ids())
            return super().delete()


class Entry(models.Model):
    """Its fields are those of `values.LoreEntry`, and the admin's form explains them."""

    book = models.ForeignKey(Book, models.CASCADE, related_name="entries", verbose_name=_("lorebook"))
    uid = models.PositiveBigIntegerField(editable=False)  # Its number in the book's file.
    title = models.TextField(_("title"), blank=True)
    content = models.TextField(_("content"), blank=True)
    enabled = models.BooleanField(_("enabled"), default=True)
    constant = models.BooleanField(_("constant"), default=False)
    keys = models.JSONField(_("keys"), default=list, blank=True, encoder=SearchableJSON)
    secondary_keys = models.JSONField(_("secondary keys"), default=list, blank=True, encoder=SearchableJSON)
    selective = models.BooleanField(_("use secondary keys"), default=True)
    logic = models.PositiveSmallIntegerField(_("logic"), choices=LOGICS, default=0)
    resident = models.BooleanField(_("resident"), null=True, blank=True)
    by_meaning = models.BooleanField(_("find by meaning"), default=True)

    order = models.BigIntegerField(_("order"), default=100)
    position = models.PositiveSmallIntegerField(_("position"), choices=POSITIONS, default=0)
    depth = models.PositiveIntegerField(_("depth"), default=4)
    role = models.CharField(_("role"), max_length=10, choices=ROLES, default="system")
    outlet = models.TextField(_("outlet"), blank=True)
    ignore_budget = models.BooleanField(_("ignore the budget"), default=False)

    scan_depth = models.PositiveIntegerField(
        _("scan depth"), null=True, blank=True, validators=[MaxValueValidator(MAX_SCAN_DEPTH)]
    )
    case_sensitive = models.BooleanField(_("match case"), null=True, blank=True)
    whole_words = models.BooleanField(_("whole words"), null=True, blank=True)
    also_scan = models.JSONField(_("also scan"), default=list, blank=True)
    exclude_recursion = models.BooleanField(_("not triggered by other entries"), default=False)
    prevent_recursion = models.BooleanField(_("triggers no other entries"), default=False)
    recursion_level = models.PositiveIntegerField(_("wait for recursion"), default=0)

    probability = models.FloatField(
        _("probability"), default=100, validators=[MinValueValidator(0), MaxValueValidator(100)]
    )
    use_probability = models.BooleanField(_("use probability"), default=True)
    group = models.TextField(_("inclusion groups"), blank=True)
    group_override = models.BooleanField(_("wins its group"), default=False)
    group_weight = models.PositiveIntegerField(_("group weight"), default=100)
    group_scoring = models.BooleanField(_("group scoring"), null=True, blank=True)
    sticky = models.PositiveIntegerField(_("sticky"), null=True, blank=True)
    cooldown = models.PositiveIntegerField(_("cooldown"), null=True, blank=True)
    delay = models.PositiveIntegerField(_("delay"), null=True, blank=True)

    triggers = models.JSONField(_("only for"), default=list, blank=True)
    filter_names = models.JSONField(_("characters"), default=list, blank=True)
    filter_tags = models.JSONField(_("tags"), default=list, blank=True)
    filter_excludes = models.BooleanField(_("exclude them instead"), default=False)

    extra = models.JSONField(default=dict, blank=True, editable=False)  # Fields of an imported file, kept for export.
    tokens = models.PositiveIntegerField(_("tokens"), default=0, editable=False)
    slow_key = models.TextField(blank=True, editable=False)  # A regex key that ran out of time since the last edit.
    version = models.PositiveBigIntegerField(default=new_version, editable=False)

    objects = EntryQuerySet.as_manager()

    class Meta:
        verbose_name = _("entry")
        verbose_name_plural = _("entries")
        constraints = [models.UniqueConstraint(fields=["book", "uid"], name="one_entry_per_uid")]

    def __str__(self) -> str:
        return self.title or ", ".join(self.keys[:3]) or f"#{self.uid}"

    @transaction.atomic
    def save(self, *args: Any, **options: Any) -> None:
        former_book_ids = Entry.objects.filter(pk=self.pk).book_ids() if self.pk else []
        # First, so that the book's row is locked while a number is chosen.
        mark_changed([self.book_id, *former_book_ids])
        if self.uid is None or former_book_ids not in ([], [self.book_id]):
            self.uid = self.book.next_uid()
        self.tokens, self.slow_key, self.version = count_tokens(self.content), "", new_version()
        if options.get("update_fields"):
            options["update_fields"] = [*options["update_fields"], "uid", "tokens", "slow_key", "version"]
        super().save(*args, **options)

    def get_absolute_url(self) -> str:
        return reverse("admin:lorebook_entry_change", args=[self.pk])

    @transaction.atomic
    def delete(self, *args: Any, **options: Any) -> tuple[int, dict[str, int]]:
        mark_changed([self.book_id])
        return super().delete(*args, **options)
