"""Markdown and MDX. The markup stays, apart from what a reader of the finished page does not see."""

import re
from collections.abc import Iterator

from hybridrag.passages.markdown import read_markup
from hybridrag.readers.formats import Input, flat_metadata, plain_name, real_title, single_document
from hybridrag.readers.formats.front_matter import split_front_matter
from hybridrag.readers.formats.markdown.noise import without_noise
from hybridrag.readers.formats.text import text_of
from hybridrag.readers.model import Item

_TITLE_WITHIN = 20_000
_SHOWN_ABOVE_THE_TEXT = ("subtitle", "description", "summary", "abstract", "excerpt")
# Docusaurus reads a .md file as MDX too.
_IMPORTS_A_COMPONENT = re.compile(r"""(?m)^import [A-Z]\w* from ['"]@(theme|site)/""")


def read_mdx(file: Input) -> Iterator[Item]:
    return read_markdown(file, is_mdx=True)


def read_markdown(file: Input, is_mdx: bool = False) -> Iterator[Item]:
    front, source = split_front_matter(text_of(file))
    metadata = flat_metadata(front)
    texts = {key.casefold(): value for key, value in metadata.items() if isinstance(value, str)}
    body = without_noise(source, is_mdx or bool(_IMPORTS_A_COMPONENT.search(source)), texts)
    title = real_title(without_noise(texts.get("title", ""))) or title_of(file.path, body)
    above = dict.fromkeys(without_noise(texts.get(key, "")) for key in _SHOWN_ABOVE_THE_TEXT)
    body = "\n\n".join(filter(None, [*(text for text in above if text not in body), body]))
    metadata = {key: value for key, value in metadata.items() if key.casefold() != "title"}
    return single_document(file.path, title, body, metadata)


def title_of(path: str, body: str) -> str | None:
    """Returns the heading that names the whole document, and not just its first section, if one does."""
    sections = read_markup(body[:_TITLE_WITHIN]).sections
    # A lower heading names the document only when nothing comes before it.
    first = next((section for section in sections if section.level == 1 or section.start == 0), None)
    if first is None:
        return None
    is_alone = sum(section.level <= first.level for section in sections) == 1
    # In Obsidian and in wikis, the file's name is the title.
    name = plain_name(path).stem
    if " " in name or (name.istitle() and name not in {"Readme", "Index"}):
        return first.title if is_alone and first.level == 1 else None
    return first.title if is_alone or first.level == 1 else None
