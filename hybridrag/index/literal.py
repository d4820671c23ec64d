"""The analyzers of the `literal` sub-fields, which keep what a language's analyzer stems, drops or joins.

Text is cut into words at all punctuation, so a part of `fs.inotify.max_user_watches` matches as a phrase. The
parts of one word, as in `storageClass`, are indexed at that word's position. A query's words are not cut into
parts, so their case never matters.
"""

from functools import cache
from unicodedata import normalize

from hybridrag.passages.words import BIGRAM_SCRIPTS
from hybridrag.values import Json

LITERAL = "literal"
FIRST_LITERAL_FORMAT = 3

_UNSPACED = f"[{BIGRAM_SCRIPTS}]"
_LETTER = rf"[\p{{L}}\p{{Nd}}\p{{M}}₀-₉&&[^{BIGRAM_SCRIPTS}]]"
# Most words are plain, so each pattern deals with those first. That makes indexing much faster.
_TOKEN = (
    r"[a-zA-Z]{1,1000}+(?=[ ,\n])|"
    # Where there are no spaces, each character starts a token that includes the next one.
    rf"{_UNSPACED}{{1,2}}"
    # A flag keeps its dashes, and C++ and F# keep their signs.
    r"|(?:(?<![\p{L}\p{N}_-])--?(?=\p{L}))?"
    rf"(?:[a-zA-Z](?:\+\+|#)(?!{_LETTER})"
    # A version or an address stays whole. The 2 of m² belongs to its word, and that of 10² does not.
    rf"|{_LETTER}{{1,1000}}+(?:(?<=\d)\.\d{_LETTER}{{0,200}}+){{0,8}}(?:(?<=\p{{L}})[²³])?)"
    # The mark that joins it to the next word tells signing_key from "signing key".
    rf"(?:[_.](?={_LETTER}))?"
)
_HUMP = r"(?>\p{Lu}++s(?!\p{L})|\p{Lu}?\p{Ll}[\p{Ll}\d]*+|\p{Lu}+(?!\p{Ll})\d*+)"
_UNLESS_PLAIN = r"^(?![A-Z]?[a-z]*+$)"
_PARTS = [
    # Each part of a name in camel case, alone and with the next one or two.
    rf"(?:{_UNLESS_PLAIN}|\G(?!^))[^\p{{Lu}}\p{{Ll}}]*+(?=({_HUMP}{{3}})?)(?=({_HUMP}{{2}})?)({_HUMP})(?![+#])",
    _UNLESS_PLAIN
    + r"(?=(?:(.+)[_.]$)?)"  # without its joining mark
    + r"(?=(?:-*+(\p{L}++)(\p{N}[\p{N}.]*?)[_.]?$)?)"  # python3.11
    + r"(?=(?:([\d.]+?)(\p{L}++)[_.]?$)?)"  # 500MB
    + r"(?=(?:(\d++\.\d++)\.\d)?)"  # the start of a version
    + f"({_UNSPACED})?",
]
_INVISIBLE = r"\u0300-\u036f\u00ad\u200b\u2060"
_UNSEEN = (
    rf"(?=[\\*vV{_INVISIBLE}])(?:"
    r"\\(?=\p{Punct})"  # Markdown's escape
    r"|(?<=\p{L})\*\*(?=\p{L})"  # bold within a word
    rf"|[{_INVISIBLE}]"  # a loose accent, a soft hyphen or a space with no width
    r"|(?<![\p{L}\d])[vV](?=\d++\\?\.\d))"  # the v of a version
)
_LINK_TARGET = r"\]\([^()\s]{1,2000}+\)"
_FOLDING = ["any_case", "asciifolding", "german_normalization", "arabic_normalization", "decimal_digit"]


def _variants() -> list[str]:
    """Half-width katakana, whose sound marks are characters of their own, and the Russian yo."""
    narrow = (chr(code) + mark for code in range(0xFF66, 0xFF9E) for mark in ("", "\uff9e", "\uff9f"))
    usual = {text: wide for text in narrow if len(wide := normalize("NFKC", text)) == 1}
    return [f"{text}=>{to}" for text, to in (usual | {"\u0451": "\u0435", "\u0401": "\u0415"}).items()]


def _analyzer(*, char_filter: list[str], filter: list[str]) -> Json:
    return {"type": "custom", "tokenizer": LITERAL, "char_filter": char_filter, "filter": filter}


@cache
def analysis_settings() -> Json:
    """The index settings that define the analyzers. They are flat, as OpenSearch returns them."""
    cleaning, indexing = ["unseen", "variants"], ["parts", *_FOLDING, "remove_duplicates"]
    definitions: dict[str, Json] = {
        "char_filter.unseen": {"type": "pattern_replace", "pattern": _UNSEEN},
        "char_filter.link_targets": {"type": "pattern_replace", "pattern": _LINK_TARGET, "replacement": "]"},
        "char_filter.variants": {"type": "mapping", "mappings": _variants()},
        "tokenizer.literal": {
            "type": "pattern",
            "pattern": rf"(?![ ,.\n])(?=({_TOKEN}))(?:{_UNSPACED}|\1)",
            "group": "1",
        },
        "filter.parts": {"type": "pattern_capture", "patterns": _PARTS},
        # The Greek one also drops Greek accents.
        "filter.any_case": {"type": "lowercase", "language": "greek"},
        "analyzer.literal": _analyzer(char_filter=cleaning, filter=indexing),
        "analyzer.literal_prose": _analyzer(char_filter=["link_targets", *cleaning], filter=indexing),
        "analyzer.literal_query": _analyzer(char_filter=cleaning, filter=_FOLDING),
    }
    return {
        f"index.analysis.{name}.{option}": value
        for name, options in definitions.items()
        for option, value in options.items()
    }


def literal_field(*, as_read: bool = False) -> Json:
    """The mapping of the sub-field. `as_read` leaves out links' targets, so that a phrase can span a link."""
    analyzer = "literal_prose" if as_read else LITERAL
    return {LITERAL: {"type": "text", "analyzer": analyzer, "search_analyzer": "literal_query"}}
