"""reStructuredText, with its markup."""

import re
from collections.abc import Iterator

from hybridrag.readers.format1 import single_document
from hybridrag.readers.formats import Input
from hybridrag.readers.formats.text import text_of
from hybridrag.readers.model import Item

_TITLE = re.compile(r"^ *(\S.*)\n([=\-~^\"'`#*+_])\2{2,} *$", re.MULTILINE)
_ROLE = re.compile(r":[\w:.-]+:`|`+")


def read_rst(file: Input) -> Iterator[Item]:
    text = text_of(file)
    heading = _TITLE.search(text)
    return single_document(file.path, _ROLE.sub("", heading[1]) if heading else None, text)
