"""Making any text safe to show. A name from someone else's file must not move a cursor or start a new row."""

import re

# Control characters but the newline, the marks that reverse the direction of writing, and lone surrogates,
# which stand for the bytes of a file's name that are not UTF-8.
_UNPRINTABLE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_LINE_BREAK = re.compile(r"\r\n?|[\u2028\u2029]")


def printable(text: object) -> str:
    r"""Write each control character visibly, as `\x1b`. Line breaks are kept, and a tab becomes a space."""
    with_newlines = _LINE_BREAK.sub("\n", str(text)).replace("\t", " ")
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), with_newlines)


def one_line(text: object) -> str:
    """Make text `printable`, with a space in place of each line break."""
    return printable(text).replace("\n", " ")
