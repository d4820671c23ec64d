"""Characters of fonts such as Symbol and Wingdings, in which "m" draws a mu and "þ" a ticked box."""

import re

from hybridrag.readers.formats.markup import TICKED, UNTICKED

_FONT = re.compile(r"(?i)(?:\w{6}\+)?(?:open(?=symbol))?(symbol|webdings|wingdings ?[23]?)(?:mt|-regular)?")
# Few fonts have these boxes and ticks, and no one types them.
_PLAINER = str.maketrans("□🞎🞏🞐❑❒🗹🗷🗵⌧⮽🗸🗶🗴🡪🡨", f"{UNTICKED * 6}{TICKED}☒☒☒☒✓✗✗→←")


def in_unicode(text: str, font: str | None) -> str:
    if not (found := _FONT.fullmatch(font or "")):
        return text
    if "open" in found[0].lower() and not re.fullmatch("[\uf020-\uf0ff]+", text):
        return text  # LibreOffice draws Symbol with this font, which has ordinary characters too.
    from mammoth.docx.dingbats import dingbats  # It takes longer to import than most files take to read.

    name = re.sub(r" ?(\d)", r" \1", found[1].capitalize())
    # Such a font has each of its characters twice, the second time from U+F000 on.
    codes = (
        dingbats.get((name, ord(mark) & ~0xF000 if mark >= "\uf000" else ord(mark)), ord(mark))
        for mark in text
    )
    return "".join(map(chr, codes)).translate(_PLAINER)
