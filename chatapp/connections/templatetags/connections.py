from decimal import Decimal

from django import template

register = template.Library()


@register.filter
def per_million(price: Decimal) -> str:
    """A list price in full: at least cents, and as many more places as it has."""
    whole, _, fraction = f"{price:.6f}".partition(".")
    return f"{whole}.{fraction.rstrip('0'):0<2}"
