"""The pages of the manual, and the examples in them."""

import re
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
README = ROOT / "README.md"
MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [README, *MANUAL]

_EXAMPLE_HOST = re.compile(r"https://[\w.-]*(\.example|example\.com|yourshop\.com)\b")


def page(name):
    return ROOT / "docs" / f"{name}.md"


def examples(file, language):
    found = re.findall(rf"```{language}\n(.*?)```", file.read_text(), re.S)
    return list(map(textwrap.dedent, found))


def commands(file):
    """Each line of its shell examples, joined with those that continue it."""
    return "".join(examples(file, "sh")).replace("\\\n", "").splitlines()


def served_by(server, text):
    return _EXAMPLE_HOST.sub(server.url, text)
