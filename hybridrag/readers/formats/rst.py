"""reStructuredText, rendered by docutils. The directives and roles that Sphinx adds keep their text."""

import re
from collections.abc import Iterator
from typing import Any

from docutils import nodes
from docutils.core import publish_parts
from docutils.parsers.rst import Directive, directives, roles

from hybridrag.readers.formats import Input, single_document
from hybridrag.readers.formats.html import html_as_markdown
from hybridrag.readers.formats.markdown import title_of
from hybridrag.readers.formats.text import text_of
from hybridrag.readers.model import Item

_SETTINGS = {
    "_disable_config": True,
    "file_insertion_enabled": False,
    "doctitle_xform": False,
    "docinfo_xform": False,
    "initial_header_level": 1,
    "strip_comments": True,
    "syntax_highlight": "none",
    "line_length_limit": 1_000_000,
    "halt_level": 5,
    # What cannot be parsed is shown as it was typed, in a message.
    "report_level": 3,
    "warning_stream": False,
}
_BY_DOCUTILS = {
    *("csv-table", "date", "figure", "image", "list-table", "raw", "replace", "table", "unicode"),
    *("attention", "caution", "danger", "error", "hint", "important", "note", "tip", "warning"),
}
_UNSEEN = {
    *("contents", "currentmodule", "default-domain", "default-role", "highlight", "include", "index"),
    *("literalinclude", "meta", "module", "role", "sectnum", "tabularcolumns", "toctree", "todo"),
}
_CODE = {
    "code",
    "code-block",
    "doctest",
    "graphviz",
    "ipython",
    "math",
    "mermaid",
    "productionlist",
    "sourcecode",
    "testcode",
}
_LABELS = {
    "deprecated": "Deprecated since",
    "seealso": "See also:",
    "versionadded": "Added in",
    "versionchanged": "Changed in",
    "versionremoved": "Removed in",
}
_SILENT_ARGUMENT = {"container", "cssclass", "grid", "ifconfig", "only", "rst-class"}
_NOTICE = re.compile(
    r'(?s)<p class="system-message-title">.*?</p>\s*<p>.*?</p>|<h\d>Docutils System Messages</h\d>'
)


def read_rst(file: Input) -> Iterator[Item]:
    text = text_of(file)
    for name in set(re.findall(r"\.\. +(?:\|.+?\| +)?([\w:.+-]+?) ?::", text.lower())) - _BY_DOCUTILS:
        directives.register_directive(name, _AnyDirective)
    for name in set(re.findall(r":([\w:.+-]+):`", text.lower())) - {"sub", "subscript", "sup", "superscript"}:
        roles.register_local_role(name, _any_role)  # type: ignore[arg-type]
    page = publish_parts(text, writer="html5", settings_overrides=_SETTINGS)["body"]
    body = html_as_markdown(_NOTICE.sub("", page))
    return single_document(file.path, title_of(file.path, body), body)


class _AnyDirective(Directive):
    """Stands in for any Sphinx directive. It declares no arguments, so all its lines arrive as content."""

    has_content = True

    def run(self) -> list[nodes.Node]:
        name, lines = self.name.lower(), self.content
        if name in _UNSEEN:
            return []
        argument = self.block_text.partition("\n")[0].partition("::")[2].strip()
        lines = lines[1:] if argument else lines
        captions = []
        while lines and (option := re.match(r":([\w-]+):(?: (.*))?$", lines[0])) and self._is_option(lines):
            captions += [option[2]] if option[1] == "caption" and option[2] else []
            lines = lines[1:]
        if name in _CODE:
            code = "\n".join([argument, *lines] if name == "math" else lines).strip("\n")
            return [*(nodes.paragraph(text=caption) for caption in captions), nodes.literal_block(text=code)]
        block = nodes.container()
        if name in _LABELS:
            block += nodes.paragraph(
                "", "", *self.state.inline_text(f"{_LABELS[name]} {argument}", self.lineno)[0]
            )
        elif argument and name not in _SILENT_ARGUMENT:
            block += nodes.paragraph(text=argument)
        self.state.nested_parse(lines, self.content_offset, block, match_titles=name == "only")
        return [block]

    def _is_option(self, lines: Any) -> bool:
        """Whether the first line is an option. After a blank line, the same form is a list of fields."""
        return lines[0] in self.block_text.partition("\n\n")[0]


def _any_role(
    name: str, source: str, text: str, *_: object, **__: object
) -> tuple[list[nodes.Node], list[Any]]:
    shown = nodes.unescape(text, restore_backslashes=name == "math")
    gap = r"\s*" if name in {"doc", "numref", "ref", "term"} else r"\s+"  # As not in vector<int>.
    shown = re.sub(rf"(?<=\S){gap}<[^<>]*>$", "", shown).removeprefix("!")
    if shown.startswith("~") and name not in {"file", "samp"}:
        shown = shown[1:].rpartition(".")[2]
    if name in {"pep", "rfc"}:
        shown = f"{name.upper()} {shown}"
    return [nodes.inline(source, shown, classes=[name] if name in {"strike", "strikethrough"} else [])], []
