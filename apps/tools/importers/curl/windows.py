"""The quoting of Windows' cmd, as typed by hand and as browsers export it."""

import re

from konektor.services.errors import Refusal

_EXPORTED = r'\^"|\^%\^|\^&|"[{\[]+""\w'
# Quoted text is passed over, so that a caret in a bash string is not taken for a sign of cmd.
_SIGNS = re.compile(
    rf"""(?P<cmd>{_EXPORTED}|\^[^\S\n]*+\n|"[^"\n]*?(?:\^\\\^"|\^%\^|\^&\w+=))"""
    r"""|\$'(?>[^'\\]++|\\.)*+'|'[^']*+'|"(?>[^"\\]++|\\.)*+"|\\.|(?P<end>\n)""",
    re.DOTALL,
)
_COMMAND = re.compile(r"(?>\^[^\S\n]*+\n\n?|\^.|(?!\s&&?\s+curl\b)[^\n])*+")
_CARET = r"\^(?:[^\S\n]*+\n(\n?)|(.))"
_ANY_CARET = re.compile(_CARET)
_CARET_OUTSIDE_QUOTES = re.compile(rf'{_CARET}|"(?>[^"\\\n]++|\\.)*+"')
_PIECE = re.compile(r"""(\\++)("?)|("")|(")|(\s++)|([^\\"\s]++)""")
_SINGLE_QUOTED = re.compile(r"(?<!\S)'([^']*+)'(?!\S)")  # Postman's, with carets between lines.


def is_for_cmd(text: str, position: int) -> bool:
    signs = (sign.lastgroup for sign in _SIGNS.finditer(text, position))
    return next(filter(None, signs), None) == "cmd"


def split_for_cmd(text: str, position: int) -> tuple[list[str], int]:
    """The words of the command that starts at `position`, and where it ends."""
    command = next(_COMMAND.finditer(text, position))
    # Browsers escape inside quotes too, and double every backslash. We read what they meant.
    is_exported = bool(re.search(_EXPORTED, command[0]))
    carets = _ANY_CARET if is_exported else _CARET_OUTSIDE_QUOTES
    words = _split(carets.sub(_without_caret, command[0]), is_exported=is_exported)
    if words is None:
        line = text.count("\n", 0, command.end()) + 1
        raise Refusal(
            "import_unreadable",
            f'At line {line}, the command ends with a quote (") still open. Add its pair.',
        )
    return words, command.end()


def _without_caret(match: re.Match[str]) -> str:
    return match[match.lastindex] if match.lastindex else match[0]


def _split(line: str, *, is_exported: bool) -> list[str] | None:
    words: list[list[str]] = [[]]
    is_quoted = False
    position = 0
    while piece := _PIECE.match(line, position):
        slashes, then_quote, pair, quote, space, plain = piece.groups()
        single = None if is_quoted else _SINGLE_QUOTED.match(line, position)
        position = (single or piece).end()
        if single:
            words[-1].append(single[1])
        elif space and not is_quoted:
            words.append([])
        elif plain in ("|", ">", "&", "&&") and not is_quoted and not words[-1]:
            break
        elif slashes and (then_quote or is_exported):
            halves, odd = divmod(len(slashes), 2)
            words[-1].append("\\" * halves + ((then_quote or "\\") if odd else ""))
            is_quoted ^= bool(then_quote) and not odd
        elif pair or quote:
            words[-1].append('"' if pair and is_quoted else "")
            is_quoted ^= bool(quote)
        else:
            words[-1].append(piece[0])
    return None if is_quoted else ["".join(word) for word in words if word]
