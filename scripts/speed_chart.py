"""Draws the first table of docs/performance.md, so that its figures are written only once."""

from html import escape
from itertools import dropwhile, takewhile
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"
CHART = DOCS / "images" / "speed.svg"
WIDTH, BARS_START, LONGEST_BAR, LINE = 720, 160, 490, 20
OURS, THEIRS, INK = "#0f766e", "#c4c4cc", "#27272a"


def first_table(text: str) -> list[list[str]]:
    """Without the rule under its heading, and without its last column, the share."""
    from_its_start = dropwhile(lambda line: not line.startswith("|"), text.splitlines())
    heading, _, *rows = takewhile(lambda line: line.startswith("|"), from_its_start)
    return [[cell.strip() for cell in line.split("|")[1:-2]] for line in (heading, *rows)]


def chart() -> str:
    (title, *names), *rows = first_table((DOCS / "performance.md").read_text())
    scale = LONGEST_BAR / max(float(figure) for row in rows for figure in row[1:])
    y = LINE + 8
    shapes = [f'<text x="16" y="{y}" font-size="16">{escape(title)}. Shorter is better.</text>']
    for work, *figures in rows:
        y += LINE + 12
        shapes.append(f'<text x="16" y="{y}" font-weight="bold">{escape(work)}</text>')
        for name, figure in zip(names, figures, strict=True):
            y += LINE
            length, fill = round(float(figure) * scale), OURS if name == names[0] else THEIRS
            shapes += [
                f'<text x="16" y="{y}">{escape(name)}</text>',
                f'<rect x="{BARS_START}" y="{y - 12}" width="{length}" height="15" fill="{fill}"/>',
                f'<text x="{BARS_START + length + 6}" y="{y}">{figure}</text>',
            ]
    start = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + LINE}" '
        f'font-family="sans-serif" font-size="13" fill="{INK}">'
    )
    return "\n".join(
        [start, '<rect width="100%" height="100%" fill="white"/>', *shapes, "</svg>\n"]
    )


if __name__ == "__main__":
    CHART.write_text(chart())
    print(f"docs/images/{CHART.name}")
