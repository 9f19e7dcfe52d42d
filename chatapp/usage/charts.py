"""Bar charts as SVG. They stretch to any width, so their labels are HTML beside them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

from chatapp.usage.figures import dollars, percent

FEWEST_SLOTS = 20


class Point(NamedTuple):
    label: str
    value: float | None
    link: str = ""
    marked: bool = False


@dataclass(frozen=True, slots=True)
class Chart:
    kind: str
    slots: int
    bars: SafeString
    ticks: tuple[str, str, str]  # From the top down.
    first: str
    last: str  # Empty if the bars do not reach the right edge.


def cost_chart(points: Sequence[Point]) -> Chart | None:
    peak = max((point.value or 0 for point in points), default=0)
    return _chart("cost", points, _round_up(peak), dollars) if peak else None


def share_chart(points: Sequence[Point]) -> Chart | None:
    return _chart("share", points, 1, percent) if any(point.value is not None for point in points) else None


def _round_up(peak: float) -> float:
    unit = 10.0 ** math.floor(math.log10(peak))
    return next(step * unit for step in (1, 2, 3, 4, 6, 8, 10, 20) if step * unit >= peak)


def _chart(kind: str, points: Sequence[Point], top: float, show: Callable[[float], str]) -> Chart:
    # Built here and not in a template, which would take ten times as long over a year of bars.
    bars = []
    for place, (label, value, link, marked) in enumerate(points):
        if value is None:
            continue
        height = max(100 * value / top, 1)
        bar = (
            f'<rect class="{"marked" if marked else "bar"}" x="{place + 0.1:g}" y="{100 - height:.1f}" width="0.8" '
            f'height="{height:.1f}"><title>{escape(label)}: {show(value)}</title></rect>'
        )
        # The table below the chart has the same links for the keyboard.
        bars.append(f'<a href="{escape(link)}" tabindex="-1">{bar}</a>' if link else bar)
    slots = max(len(points), FEWEST_SLOTS)
    last = points[-1].label if len(points) == slots else ""
    return Chart(kind, slots, mark_safe("".join(bars)), (show(top), show(top / 2), show(0)), points[0].label, last)
