"""Turning names into what may stand in a file's name, a label or a LaTeX macro's name."""

import hashlib
import re
import string
from collections import Counter
from collections.abc import Sequence

from pqlab.errors import PqlabError

# A key becomes a file's name, a Typst label and a LaTeX label.
_VALID_KEY = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}")
# Words with single spaces between them, which a file system, LaTeX and Typst all take as they are.
_HARMLESS_KEY = re.compile(r"\w[\w.+()-]*(?: [\w.+()-]+)*")
_MOST_KEY_BYTES = 200  # A file's name may have 255.
_MOST_KEPT_CHARACTERS = 80
_DIGEST_LETTERS = 8
_DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


def require_valid_key(key: str) -> None:
    """Refuse a key that a user has chosen, unless it can be used as it is."""
    if not isinstance(key, str) or not _VALID_KEY.fullmatch(key):
        raise PqlabError(f"'{key}' cannot be an exhibit's key. Use letters, digits, '-', '_' and '.' only.")


def safe_key(key: str) -> str:
    """Make a key fit to be a file's name and a label.

    An ordinary key stays as it is. Any other keeps its letters and digits, and ends in a digest, so that two
    different keys stay different.
    """
    if _HARMLESS_KEY.fullmatch(key) and len(key.encode()) <= _MOST_KEY_BYTES:
        return key
    words = re.findall("[A-Za-z0-9]+", key[:_MOST_KEPT_CHARACTERS])
    return "-".join([*words, _digest(key)])


def macro_names(phrases: Sequence[str]) -> list[str]:
    """Give each phrase a different name of letters only, as a LaTeX macro needs.

    A name has the phrase's letters. Where those are the same for two phrases, their digits are spelt out, and if
    that does not tell them apart either, each gets a digest.
    """
    names = [_letters_of(phrase) for phrase in phrases]
    for position in _repeated(names):
        names[position] = _letters_of(_with_digits_spelt_out(phrases[position]))
    # The count gives even two equal phrases different digests.
    times_seen: Counter[str] = Counter()
    for position in _repeated(names):
        phrase = phrases[position]
        names[position] += _digest(f"{phrase} {times_seen[phrase]}").title()
        times_seen[phrase] += 1
    return names


def macro_name(phrase: str) -> str:
    """Name a macro after a phrase's letters and digits, such as `PNineFiveLatency` for "p95 latency"."""
    return _letters_of(_with_digits_spelt_out(phrase))


def _repeated(names: Sequence[str]) -> list[int]:
    """Find the positions of the names that occur more than once."""
    counts = Counter(names)
    return [position for position, name in enumerate(names) if counts[name] > 1]


def _with_digits_spelt_out(phrase: str) -> str:
    return re.sub("[0-9]", lambda digit: f" {_DIGITS[int(digit[0])]} ", phrase)


def _letters_of(phrase: str) -> str:
    return re.sub("[^A-Za-z]", "", phrase.title())


def _digest(text: str) -> str:
    """Hash a text into lower-case letters."""
    digest = hashlib.sha256(text.encode(errors="surrogatepass")).digest()
    letters = string.ascii_lowercase
    return "".join(letters[byte % len(letters)] for byte in digest[:_DIGEST_LETTERS])
