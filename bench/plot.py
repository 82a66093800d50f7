"""Small charts side by side, as SVG. Counts run along a logarithmic axis, and costs up from zero."""

from collections.abc import Iterator, Mapping, Sequence
from math import log10

from bench.figures import number

WIDTH, HEIGHT = 290, 230  # of one chart
LEFT, RIGHT, TOP, BOTTOM = 35, 255, 60, 180
INK, LINE = "#57606a", "#0969da"


def svg(counts: Sequence[int], charts: Mapping[str, Sequence[float]]) -> str:
    width = WIDTH * len(charts)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {HEIGHT}" width="{width}" '
        f'font-family="sans-serif" font-size="12" text-anchor="middle" fill="{INK}">',
        f'<rect width="{width}" height="{HEIGHT}" fill="white"/>',
    ]
    for n, (title, values) in enumerate(charts.items()):
        parts += [f'<g transform="translate({n * WIDTH})">', *_chart(title, counts, values), "</g>"]
    return "\n".join([*parts, "</svg>\n"])


def _chart(title: str, counts: Sequence[int], values: Sequence[float]) -> Iterator[str]:
    xs = [round(LEFT + (RIGHT - LEFT) * log10(n / counts[0]) / log10(counts[-1] / counts[0])) for n in counts]
    ys = [round(BOTTOM - (BOTTOM - TOP) * value / max(values)) for value in values]
    points = " ".join(f"{x},{y}" for x, y in zip(xs, ys, strict=True))
    yield f'<text x="{WIDTH // 2}" y="22" font-size="14" font-weight="bold">{title}</text>'
    yield f'<path d="M{LEFT - 15} {BOTTOM}H{RIGHT + 15}" stroke="{INK}"/>'
    yield f'<polyline points="{points}" fill="none" stroke="{LINE}" stroke-width="2"/>'
    for x, y, count, value in zip(xs, ys, counts, values, strict=True):
        yield f'<circle cx="{x}" cy="{y}" r="3.5" fill="{LINE}"/>'
        yield f'<text x="{x - 8}" y="{y - 10}" fill="{LINE}">{number(value)}</text>'
        yield f'<text x="{x}" y="{BOTTOM + 17}">{count:,}</text>'
    yield f'<text x="{WIDTH // 2}" y="{BOTTOM + 37}">watches</text>'
