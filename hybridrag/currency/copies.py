"""Tells copies of one text from texts that are only alike."""

import re
from hashlib import sha256
from pathlib import PurePosixPath

_LAYOUT = re.compile(r"(?m)^[ \t>]*(?:[-+•][ \t]|[-=:| ]{3,}$)?")
"""What starts a quotation or a list's item, or rules a heading or a table."""
_MARKUP = str.maketrans({"‘": "'", "’": "'", "“": '"', "”": '"'} | dict.fromkeys("#*_`|\\", " "))


def text_key(title: str, body: str, path: str | None) -> str:
    """Hashes a text without its layout. One other word or sign, which may be the fact, gives another key.

    A title counts unless it is only the name of the file, or the text's first words. With no text and
    no title, there is no key.
    """
    text, name = _words(body), _words(title)
    if (title == PurePosixPath(path or "").stem and text) or text.startswith(f"{name} "):
        name = ""
    whole = f"{name} {text}".strip()
    return whole and sha256(whole.encode(errors="replace")).hexdigest()[:16]


def _words(text: str) -> str:
    return " ".join(_LAYOUT.sub("", text).translate(_MARKUP).split())
