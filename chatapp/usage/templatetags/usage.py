from django import template

from chatapp.usage import figures

register = template.Library()
register.filter(figures.dollars)
register.filter(figures.percent)
