"""Takes out of Markdown what its readers do not see. Code is left as it is."""

import html
import re
from collections.abc import Mapping
from functools import cache, partial

from hybridrag.readers import limits
from hybridrag.readers.formats import markup
from hybridrag.readers.formats.html import html_as_markdown
from hybridrag.readers.formats.templates import shown_of_tag, shown_of_value, without_tags

_ATTRIBUTES = (
    r"""(?:\s(?:[^<>"'{}]++|"[^"]*+"|'[^']*+'|\{(?:[^{}]++|\{(?:[^{}]++|\{[^{}]*+\})*+\})*+\})*+)?/?"""
)
_LAYOUT = (
    "div|span|p|center|section|details|summary|figure|figcaption|picture|source|font|small|b|i|u|em|strong"
    "|a|kbd|abbr|mark|blockquote|iframe|video"
)
# Each of these ends at the end of the text if it is never closed, so that no text is searched twice.
_TOKEN = re.compile(
    rf"""
      (?P<fence>^[ \t>]*+(?:[-*+]\ |\d+[.)]\ )?(?P<fence_run>`{{3,}}+(?=[^`\n]*$)|~{{3,}}+)(?s:.*?)
          (?:^[ \t>]*+(?P=fence_run)[`~]*$|\Z))
    | (?P<indented>(?<=\n\n)(?:\ {{4}}|\t).*(?:\n+(?:\ {{4}}|\t).*)*)
    | (?P<code>\\.|(?P<ticks>`++)(?:[^`\n]|\n(?!\n)|(?!(?P=ticks)(?!`))`++){{1,2000}}?(?P=ticks)(?!`))
    | (?P<comment><!--(?s:.*?)(?:-->|\Z) | \{{/\*(?s:.*?)(?:\*/\}}|\Z) | (?<!\S)%%(?s:.*?)(?:%%|\Z)
        | \{{(?:\{{[<%]|%-?)\s*comment\b(?s:.*?)(?:\{{[{{<%-]+\s*(?:/|end)\s*comment[^}}]*\}}+|\Z)
        | \{{\#\s(?:(?!\{{\#)(?s:.))*?\#\}} | ^\[[^\]\n]*\]:\ *(?:\#|<>)\ +[("].*)
    | \{{%-?\s*raw\s*-?%\}}(?P<raw>(?s:.*?))(?:\{{%-?\s*endraw\s*-?%\}}|\Z)
    | (?P<listing>\{{(?:\{{[<%]|%-?)\s*highlight\b(?P<language>[^}}]*)\}}+(?P<lines>(?s:.*?))
          (?:\{{[{{<%-]+\s*(?:/|end)\s*highlight[^}}]*\}}+|\Z))
    | \{{\{{[<%](?!/\*)(?P<shortcode>(?s:(?!\{{\{{[<%]).){{0,2000}}?)[>%]\}}\}}
    | \{{%-?(?P<liquid>(?s:(?!\{{%).){{0,2000}}?)-?%\}}
    | (?P<value>\{{\{{[^{{}}\n]*\}}\}})
    | \n\{{:\ *+(?P<id>\#[^\s{{}}]+)[^{{}}\n]*\}}
    | ^\ *+:{{3,}}+\ *+(?P<notice>\w*+)\[?(?P<subject>[^\]{{\n]*).*
    | (?P<unseen>\{{:\ *+[.\w][^{{}}#\n]*\}} | ^\ {{0,3}}\[[^\]\n]*\]:\s*<?data:\S*.*)
    | !\[(?P<alt>[^\[\]\n]*)\]\(\s*<?data:[^)]*\)
    | <(?P<element>(?i:table|[dou]l|h[1-6]|script|style|svg|su[bp]|del|s|strike|pre|code|select|textarea|math)
        \b(?=[\s>])
        | \w++(?=[^<>]*?(?:\shidden[\s>=]|display:\s*none|line-through))){_ATTRIBUTES}>
    | (?P<single><(?i:img|input)(?=\s){_ATTRIBUTES}>)
    | (?P<layout></?(?P<tag>{_LAYOUT}){_ATTRIBUTES}>)
    | (?P<entity>&\#?\w{{1,30}};) | (?P<line><br\ ?/?>\n?)
    | (?P<module>(?:\A|(?<=\n\n))(?:import|export)\ (?:.+\n?)+)
    | <(?P<component>/?[A-Z][\w.]*+{_ATTRIBUTES})>
    """,
    re.MULTILINE | re.VERBOSE,
)
_CLOSES = ("-->", "}", "%%", ")", '"')
# After these, indented lines are the content of a list item, a note or a tab, and not code.
_CONTAINER = re.compile(r"[\s<{:]|[-*+] |\d+[.)] |!!!|\?\?\?|===|\[\^")
_ENDS_A_BLOCK = re.compile(r"</(p|div|summary|figcaption)>(?=\S)")
_BLOCK = re.compile(r"(?i)table|pre|[dou]l|h\d")
_GONE = "\ufdd0"


def without_noise(text: str, is_mdx: bool = False, front_matter: Mapping[str, str] | None = None) -> str:
    parts, position, length, ends = [], 0, 0, cache(partial(_ends, text))
    while token := _TOKEN.search(text, position):
        parts.append(text[position : token.start()])
        if token["indented"] and (is_mdx or _is_contained(text, token.start())):
            shown, position = text[token.start()], token.start() + 1
        elif _is_bare_tag(token) and token.start() not in ends(token["tag"]):
            shown, position = token[0], token.end()  # As in "copy <source>", or "a<b and c>d".
        elif token["element"]:
            shown, position = _element(token, ends(token["element"].lower()), front_matter or {})
        else:
            shown, position = _shown(token, is_mdx, front_matter or {}), token.end()
        parts.append(shown or _GONE)
        limits.check(length := length + len(parts[-2]) + len(shown), limits.BODY_CHARACTERS, "characters")
    result = "".join(parts) + text[position:]
    # A line that held nothing else goes too, with one of the blank lines around it.
    result = re.sub(rf"(?m)(?:(?<=\n\n)|\A)(?:[ \t]*{_GONE}[ \t{_GONE}]*(?:\n+|\Z))+", "", result)
    result = re.sub(rf"(?m)(?<![ \t{_GONE}])[ \t]*+{_GONE}[ \t{_GONE}]*+$", "", result)
    return result.replace(_GONE, "").strip("\n")


def _is_bare_tag(token: re.Match[str]) -> bool:
    return bool(token["tag"]) and not re.search("[/=]|<(p|div)>", token[0])


def _is_contained(text: str, start: int) -> bool:
    above = text[max(start - 2000, 0) : start].rstrip("\n")
    return bool(_CONTAINER.match(above.rpartition("\n")[2]) or _CONTAINER.match(above.rpartition("\n\n")[2]))


def _shown(token: re.Match[str], is_mdx: bool, front_matter: Mapping[str, str]) -> str:
    whole = token[0]
    match token.lastgroup:
        case "comment":
            return "" if whole.endswith(_CLOSES) and len(whole) > 3 else whole
        case "unseen":
            return ""
        case "layout":
            return "\n" if _ENDS_A_BLOCK.match(token.string, token.start()) else ""
        case "entity":
            return html.unescape(whole).replace("\xa0", " ").replace("|", r"\|")
        case "id":
            return f" {{{token['id']}}}" if _line_start(token) == "#" else ""
        case "subject":
            return token["notice"] and f"{token['notice'].capitalize()}: {token['subject']}".strip()
        case "line":
            return whole if _line_start(token) == "|" else "\n"
        case "raw":
            return token["raw"]
        case "listing":
            return markup.fenced(
                token["lines"].strip("\n"), "".join(re.findall(r"\w+", token["language"])[:1])
            )
        case "shortcode" | "liquid":
            return shown_of_tag(token[token.lastgroup], front_matter) + _GONE
        case "value":
            return shown_of_value(whole, front_matter)
        case "alt":
            return markup.picture(token["alt"])
        case "single":
            return html_as_markdown(whole)
        case "module" if is_mdx:
            return ""
        case "component" if is_mdx:
            return shown_of_tag(token["component"], front_matter) + _GONE
    return whole


def _line_start(token: re.Match[str]) -> str:
    """Returns the first character of the line in which a token starts."""
    return token.string[token.string.rfind("\n", max(token.start() - 10_000, 0), token.start()) + 1]


def _ends(text: str, name: str) -> dict[int, int]:
    """Maps the start of each element of this name to its end."""
    ends, starts = {}, []
    for tag in re.finditer(rf"(?i)<(/?){name}\b[^<>]*+>", text):
        if not tag[1]:
            starts.append(tag.start())
        elif starts:
            ends[starts.pop()] = tag.end()
    return ends


def _element(
    opening: re.Match[str], ends: dict[int, int], front_matter: Mapping[str, str]
) -> tuple[str, int]:
    """Converts an HTML element, such as a table, to Markdown. Returns that, and where the element ends."""
    if not (end := ends.get(opening.start())):
        return opening[0], opening.end()
    shown = html_as_markdown(without_tags(opening.string[opening.start() : end], front_matter))
    return (f"\n{shown}\n" if _BLOCK.fullmatch(opening["element"]) else shown), end
