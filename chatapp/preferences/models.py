from django.db import models


class SiteOverrides(models.Model):
    """The administrator's overrides for everyone. There is at most one row."""

    overrides = models.JSONField(default=dict, blank=True)

    def __str__(self) -> str:
        return "Site settings"
