from django.conf import settings
from django.db import models


class Connection(models.Model):
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="connections")
    name = models.CharField(max_length=100)
    provider = models.CharField(max_length=40, default="custom")
    base_url = models.CharField(max_length=500, blank=True)
    model = models.CharField(max_length=300, blank=True)
    free = models.BooleanField(default=False)
    is_default = models.BooleanField(default=False)
    shared = models.BooleanField(default=False)
    member_monthly_limit = models.DecimalField(max_digits=10, decimal_places=2, null=True, blank=True)
    chosen_context = models.PositiveIntegerField(null=True, blank=True)
    reported_context = models.PositiveIntegerField(null=True, blank=True)

    def __str__(self) -> str:
        return self.name
