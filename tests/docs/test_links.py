"""Links and images in the README and the manual lead somewhere."""

import re

import pytest

from scripts import speed_chart
from tests.docs.manual import MANUAL, PAGES, README, ROOT


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def links(page):
    """Each relative link, as its file and its anchor."""
    for target in re.findall(r'(?:\]\(|src=")([^)"]+)', re.sub(r"`[^`]*`", "", prose(page))):
        if "://" not in target:
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    titles = re.findall(r"^#+ (.+)$", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_resolves(page):
    broken = [
        f"{file.name}#{anchor}"
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]

    assert broken == []


def test_the_readme_lists_every_page():
    assert set(MANUAL) - {file for file, _ in links(README)} == set()


def test_every_image_is_shown():
    shown = {file for page in PAGES for file, _ in links(page)}

    assert set((ROOT / "docs/images").iterdir()) - shown == set()


def test_the_chart_shows_the_figures_of_its_table():
    assert speed_chart.CHART.read_text() == speed_chart.chart(), "Run make screenshots."
