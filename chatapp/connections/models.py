from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from pathlib import Path

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from chatapp.connections import keys
from providers.prices import Rates, list_prices
from providers.profile import HOUR, Profile
from providers.profiles import BUILTIN, profile_for
from providers.types import Usage

# An expired cache reprices the whole prompt, so a paid connection keeps it this short unless its owner chooses more.
PAID_CONTEXT = 32768
SMALLEST_CONTEXT = 512


class Connection(models.Model):
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="connections")
    name = models.CharField(max_length=100)
    provider = models.CharField(max_length=40, default="custom")
    base_url = models.CharField(max_length=500, blank=True)
    model = models.CharField(max_length=300, blank=True)
    # The built-in model's file once it is here: a whole path, or one inside the models folder.
    model_file = models.CharField(max_length=1000, blank=True)
    sealed_key = models.TextField(blank=True, editable=False)
    free = models.BooleanField(default=False)
    is_default = models.BooleanField(default=False)
    shared = models.BooleanField(default=False)
    member_monthly_limit = models.DecimalField(max_digits=10, decimal_places=2, null=True, blank=True)
    default_of_members = models.ManyToManyField(settings.AUTH_USER_MODEL, blank=True, related_name="+")

    # The owner's choices.
    chosen_context = models.PositiveIntegerField(null=True, blank=True)
    chosen_prices = models.JSONField(default=dict, blank=True)
    hour_cache = models.BooleanField(default=False)
    extra_body = models.JSONField(default=dict, blank=True)
    silence_seconds = models.PositiveIntegerField(null=True, blank=True)

    # What the provider has said about the model.
    reported_context = models.PositiveIntegerField(null=True, blank=True)
    reported_prices = models.JSONField(default=dict, blank=True)
    reported_always_thinks = models.BooleanField(default=False)
    listing = models.JSONField(default=dict, blank=True)  # A copy of the model's entry in the price list.

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("connections:edit", args=[self.pk])

    @property
    def key(self) -> str:
        return keys.unseal(self.sealed_key, self.base_url)

    def set_key(self, key: str) -> None:
        self.sealed_key = keys.seal(key, self.base_url)

    @property
    def profile(self) -> Profile:
        profile = profile_for(self.provider, self.model, self.base_url)
        return replace(profile, thinking_off=None) if self.reported_always_thinks else profile

    @property
    def is_builtin(self) -> bool:
        return self.provider == BUILTIN.name

    @property
    def model_path(self) -> Path:
        return Path(settings.MODELS_DIR, self.model_file)

    @property
    def awaits_download(self) -> bool:
        return self.is_builtin and not self.model_path.is_file()

    @property
    def context(self) -> int:
        if self.chosen_context:
            return min(self.chosen_context, self.reported_context or self.chosen_context)
        known: int = self.reported_context or self.listing.get("context") or self.profile.assumed_context
        return known if self.free else min(known, PAID_CONTEXT)

    def note_context(self, size: int) -> None:
        if size >= SMALLEST_CONTEXT and size != self.reported_context:
            self.reported_context = size
            Connection.objects.filter(pk=self.pk).update(reported_context=size)

    @property
    def keeps_cache_an_hour(self) -> bool:
        return self.hour_cache and self.profile.hour_body is not None

    @property
    def cache_lifetime(self) -> int:
        return HOUR if self.keeps_cache_an_hour else self.profile.cache.lifetime

    def rates(self, at: datetime | None = None, prompt: int = 0) -> Rates | None:
        """The owner's prices, over the provider's own, over the price list's."""
        if self.free:
            return Rates.of({"input": 0, "output": 0})
        weekdays = self.profile.peak_on_weekdays_only
        listed = list_prices(self.listing, at or timezone.now(), prompt, peak_on_weekdays_only=weekdays)
        chosen = dict(self.chosen_prices)
        if "written" in chosen:
            chosen["written_hour"] = chosen["written"]
        return Rates.of((self.reported_prices or listed) | chosen, hour=self.keeps_cache_an_hour)

    def price_of(self, usage: Usage, at: datetime | None = None) -> Decimal | None:
        if self.free:
            return Decimal(0)
        if usage.cost is not None:
            return usage.cost
        rates = self.rates(at, usage.prompt or 0)
        return rates.cost(usage) if rates else None
