"""Starting a program through any login shell. sshd hands every command to that shell, as one line of text."""

import os
import re
import shlex
from collections.abc import Sequence

from pqlab.testbed.link import START_MARK

# Between single quotes, sh, csh and fish agree on printable ASCII, except for the backslash, the quote and `!`.
_NEEDS_ESCAPE = re.compile(rb"[^ -~]|[\\'!]")
_DECODE_AND_RUN = 'eval "$(printf %b "$@")"'
_WORD_BYTES = 200  # BSD's csh refuses long words.


def command_line(arguments: Sequence[str], *, return_home: bool) -> str:
    """Write a line that runs `arguments`, whichever shell reads it.

    The login shell only starts /bin/sh. That writes `START_MARK` to both outputs, and then becomes the program.
    With `return_home`, it first goes back to $HOME, which a start-up file may have left.
    """
    mark = f"printf %s {shlex.quote(START_MARK.decode())}"
    steps = ["cd 2>/dev/null"] if return_home else []
    steps += [f"{mark} >&2", mark, f"exec {shlex.join(arguments)}"]
    script = os.fsencode("; ".join(steps))
    pieces = [script[start : start + _WORD_BYTES] for start in range(0, len(script), _WORD_BYTES)]
    words = " ".join(f"'{_escape(piece)}'" for piece in pieces)
    return f"exec /bin/sh -c '{_DECODE_AND_RUN}' sh {words}"


def _escape(piece: bytes) -> str:
    """Write each awkward byte in octal, which `printf %b` turns back."""
    return _NEEDS_ESCAPE.sub(lambda byte: b"\\0%03o" % ord(byte[0]), piece).decode()
