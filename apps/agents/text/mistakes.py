"""What is wrong in a text, and where."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches

from konektor.services.errors import Refusal

MOST_MISTAKES = 100


@dataclass(frozen=True, order=True)
class Mistake:
    line: int  # Both count from 1.
    column: int
    message: str
    code: str = "invalid"

    def __str__(self) -> str:
        return f"Line {self.line}, column {self.column}: {self.message}"


class Mistaken(Refusal):
    """Has the code of its first mistake."""

    def __init__(self, mistakes: Iterable[Mistake]) -> None:
        self.mistakes = sorted(set(mistakes))[:MOST_MISTAKES]
        sentences = [str(mistake) for mistake in self.mistakes]
        super().__init__(self.mistakes[0].code, "\n".join(sentences), fields={"text": sentences})


def did_you_mean(word: str, known: Iterable[str]) -> str:
    by_folded = {name.casefold(): name for name in known}
    close = get_close_matches(word[:128].casefold(), by_folded, n=1)
    return f" Did you mean “{by_folded[close[0]]}”?" if close else ""
