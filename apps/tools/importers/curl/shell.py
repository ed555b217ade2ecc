"""Splits pasted text into the words of its curl commands. Nothing is expanded or run."""

import re
from dataclasses import dataclass, field

from apps.tools.importers.curl.windows import is_for_cmd, split_for_cmd
from konektor.services.errors import Refusal

MOST_CHARACTERS = 1_000_000  # Of one command. A larger tool could not be saved.

# A possessive group is written `(?>X)*+` in this package: before Python 3.11.5, `(?:X)*+` keeps
# what its last, failed round had taken.
_PROMPT = r"(?:[^\n'\"]{0,120}?[$#%>❯➜])?"
_START = re.compile(
    rf"(?:^{_PROMPT}|(?<=[;&|]))[^\S\n]{{0,40}}+(?:sudo |\w++=\S{{0,200}}+ ){{0,9}}(?P<tick>`?)"
    r"(?:/usr/bin/)?curl(?:\.exe)?(?=\s|\\\n)",
    re.IGNORECASE | re.MULTILINE,
)
_VARIABLE = r"\$\{[^{}\n]{1,100}\}|\$(?:env:)?[A-Za-z_]\w*"
# Between words. A line that starts with an option continues the command, as when a copy loses
# its backslashes, and so does a backslash left in the middle of a line.
_GAP = re.compile(
    r"(?>[^\S\n]|[\u200b\ufeff]|[\\`][^\S\n]*+\n(?:> )?|\\(?=\s|\Z)|(?:^|(?<=\s))#[^\n]*+"
    r"|\n\s*+(?=[-–—]+[A-Za-z]))*+"
)
_REDIRECT = re.compile(r"(?:\d?>>?|&>)(?:&\d|[^\S\n]*[^\s;|]+)")
_HEREDOC = re.compile(r"<<-?[^\S\n]*(['\"]?)(\w+)\1")
_END = re.compile(r"\n|\||;|&|\Z")
# Smart quotes do not tell an apostrophe or an inner quote from the closing one; what follows does.
_WORD_ENDS = (
    r"(?=\s++(?:[-–—\\|]|[\"“‘']?https?://)|\s*+\Z|(?<![\w:,][”“\"])[^\S\n]*+\n|\n(?!\s*+[}\]]))"
)
_PIECE = re.compile(
    rf"""
      '(?P<single>[^']*+)'
    | \$'(?P<ansi>(?>[^'\\]++|\\.)*+)'
    | "(?P<double>(?>[^"\\]++|\\.)*+)"
    | [‘’](?P<smart_single>.*?)[’‘']{_WORD_ENDS}
    | [“”](?P<smart_double>(?:[^\\]|\\.)*?)[”“"]{_WORD_ENDS}
    | \\\n
    | \\(?P<escaped>\S|[^\S\n](?![^\S\n]*(?:\n|-)))
    | (?P<variable>{_VARIABLE})
    | (?P<command>\$\(|`(?![^\S\n]*\n))
    | (?P<plain>[^\s'"\\$`|;&‘’“”]++|\$(?!')|[;&](?![\s&]|curl\b|\Z))
    | (?P<unclosed>\$?['"‘’“”])
    """,
    re.VERBOSE | re.DOTALL,
)
_IN_DOUBLE_QUOTES = re.compile(rf"\\([\\\"$`\n“”])|({_VARIABLE})|(\$\(|`)")
_ANSI_ESCAPE = re.compile(
    rb"\\(?:x([0-9a-fA-F]{1,2})|([0-7]{1,3})|u([0-9a-fA-F]{1,4})|U([0-9a-fA-F]{1,8})|(.))",
    re.DOTALL,
)
_ANSI_LETTERS = dict(zip(b"abeEfnrtv\\'\"?", b"\a\b\x1b\x1b\f\n\r\t\v\\'\"?", strict=True))


@dataclass
class Command:
    words: list[str] = field(default_factory=list)  # After `curl`.
    variables: set[str] = field(default_factory=set)  # As written, such as `$API_KEY`.
    standard_input: str | None = None


def split_commands(text: str, most: int) -> list[Command]:
    text = text.replace("\r\n", "\n")
    commands: list[Command] = []
    position = 0
    while start := _START.search(text, position):
        if len(commands) == most:
            raise Refusal("import_too_large", f"Paste at most {most} cURL commands at a time.")
        if start["tick"]:  # Inline code, copied with its marks.
            text = text.rstrip().removesuffix("`")
        if is_for_cmd(text, start.end()):
            words, position = split_for_cmd(text, start.end())
            commands.append(Command(words))
        else:
            reader = _Reader(text, start.end())
            commands.append(reader.read())
            position = reader.position
    if not commands:
        raise Refusal(
            "import_unreadable",
            "No line, from line 1 on, starts with `curl`. Paste the whole command; in a browser, "
            "choose “Copy as cURL”.",
        )
    return commands


class _Reader:
    def __init__(self, text: str, position: int) -> None:
        self.text = text
        self.start = self.position = position
        self.command = Command()

    def read(self) -> Command:
        while True:
            self._take(_GAP)
            if heredoc := self._take(_HEREDOC):
                self._read_heredoc(heredoc[2], is_literal=bool(heredoc[1]))
            elif self._take(_REDIRECT):
                continue
            elif _END.match(self.text, self.position):
                return self.command
            else:
                self.command.words.append(self._word())

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.text, self.position):
            self.position = match.end()
        return match

    def _word(self) -> str:
        pieces = []
        while piece := _PIECE.match(self.text, self.position):
            pieces.append(self._text_of(piece))
            self.position = piece.end()
            if self.position - self.start > MOST_CHARACTERS:
                raise self._refusal("is over 1 MB long. Paste one with a smaller example")
        return "".join(pieces)

    def _text_of(self, piece: re.Match[str]) -> str:
        text = piece[piece.lastgroup] if piece.lastgroup else ""
        match piece.lastgroup:
            case "double" | "smart_double":
                return _IN_DOUBLE_QUOTES.sub(self._unescape, text)
            case "ansi":
                return self._decode_ansi(text)
            case "variable":
                self.command.variables.add(text)
            case "command":
                raise self._runs_a_command()
            case "unclosed":
                raise self._refusal(f"opens a quote ({text}) that is never closed. Add its pair")
        return text

    def _unescape(self, match: re.Match[str]) -> str:
        escaped, variable, command = match.groups()
        if command:
            raise self._runs_a_command()
        if variable:
            self.command.variables.add(variable)
        return str(variable or escaped.strip("\n"))

    def _decode_ansi(self, text: str) -> str:
        try:
            return _ANSI_ESCAPE.sub(_ansi_bytes, text.encode()).decode()
        except (ValueError, OverflowError) as error:
            raise self._refusal("holds binary data, which a tool cannot send. Remove it") from error

    def _read_heredoc(self, mark: str, *, is_literal: bool) -> None:
        body = self._take(re.compile(rf"[^\n]*+\n(.*?)^[^\S\n]*+{mark}$", re.DOTALL | re.MULTILINE))
        if not body:
            raise self._refusal(f"starts a text that should end with a line `{mark}`. Add it")
        if not is_literal:
            self.command.variables.update(re.findall(_VARIABLE, body[1]))
        self.command.standard_input = body[1]

    def _runs_a_command(self) -> Refusal:
        return self._refusal(
            "runs another command, and Konektor runs none. Replace the $(…) or `…` with its value"
        )

    def _refusal(self, what: str) -> Refusal:
        line = self.text.count("\n", 0, self.position) + 1
        return Refusal("import_unreadable", f"At line {line}, the command {what}.")


def _ansi_bytes(match: re.Match[bytes]) -> bytes:
    hexadecimal, octal, short, long, letter = match.groups()
    if letter:
        return bytes([_ANSI_LETTERS[letter[0]]]) if letter[0] in _ANSI_LETTERS else match[0]
    if short or long:
        return chr(int(short or long, 16)).encode()
    return bytes([int(hexadecimal, 16) if hexadecimal else int(octal, 8) & 0xFF])
