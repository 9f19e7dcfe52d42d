"""Prints an SVG of the input cost of each turn in two of the referee's logs, under its `blocks` rule."""

import argparse
import math
from pathlib import Path

from tests.bench.referee import referee
from tests.bench.refereeing import calls_in

LEFT, TOP, WIDTH, HEIGHT = 64, 44, 660, 260


def costs(log):
    """In millionths of a dollar."""
    cache = referee.BlockCache()
    for call in calls_in(log):
        prompt = referee.render(call["body"], cache.hoist_system)
        hit = cache.bill(prompt, referee.encode(call["reply"]))
        yield hit * referee.USD_PER_MILLION_HIT + (len(prompt) - hit) * referee.USD_PER_MILLION_MISS


def chart(series):
    turns = max(len(values) for _, _, values in series)
    top = math.ceil(max(max(values) for _, _, values in series) / 1000) * 1000

    def x(turn):
        return round(LEFT + WIDTH * turn / turns, 1)

    def y(cost):
        return round(TOP + HEIGHT * (1 - cost / top), 1)

    yield '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 750 350" font-family="sans-serif" font-size="13">'
    yield '<rect width="750" height="350" fill="#faf6ee"/>'
    yield f'<text x="{LEFT}" y="24">Input cost of each turn, in millionths of a dollar</text>'
    for cost in range(0, top + 1, 1000):
        yield f'<path d="M{LEFT} {y(cost)}h{WIDTH}" stroke="#ddd5c5"/>'
        yield f'<text x="{LEFT - 8}" y="{y(cost) + 4}" text-anchor="end">{cost:,}</text>'
    for turn in range(0, turns + 1, max(1, turns // 8)):
        yield f'<text x="{x(turn)}" y="{y(0) + 18}" text-anchor="middle">{turn}</text>'
    yield f'<text x="{x(turns / 2)}" y="{y(0) + 38}" text-anchor="middle">Turn</text>'
    for place, (name, colour, values) in enumerate(series):
        points = " ".join(f"{x(turn)},{y(cost)}" for turn, cost in enumerate(values, 1))
        yield f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="1.4"/>'
        yield f'<text x="{540 + 110 * place}" y="24" fill="{colour}" font-weight="bold">{name}</text>'
    yield "</svg>"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sillytavern", type=Path)
    parser.add_argument("longtale", type=Path)
    logs = parser.parse_args()
    series = [("SillyTavern", "#6b7685", [*costs(logs.sillytavern)]), ("Longtale", "#9a3420", [*costs(logs.longtale)])]
    print(*chart(series), sep="\n")


if __name__ == "__main__":
    main()
