"""What the paths of a source show: which files are archived, and which are editions of one page.

An edition is a version or a translation.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from posixpath import basename, dirname

from hybridrag.currency.versions import CURRENT, NUMBER, OLD, STABLE, UNRELEASED, is_released, newness

_ARCHIVE = re.compile(
    r"""(?ix) (?:z{1,3}[\W_]+|[\W\d_]*)
    (?: (?!e?-?mail|data|logs?\b|tape|web|zip|backup|message)
        (?:[\w -]+[ _-])? (?:archive[sd]?|archiv|deprecated|obsolete)
      | (?:archived|deprecated|obsolete|outdated|superseded|retired) (?:[ _-][\w -]+)?
      | (?:old|legacy) (?:[ _-](?:docs|documents|files|pages|policies|stuff|versions?|wiki))?
      | (?:older|previous)[ _-]versions | attic | graveyard
    ) [\W\d_]*"""
)
_NAMED_OUTDATED = re.compile(
    r"(?i:[ _(\[-](deprecated|obsolete|outdated|superseded|archived)[)\]]?(\.\w+)?$)"
    r"|^\[?(DEPRECATED|OBSOLETE|OUTDATED|SUPERSEDED|ARCHIVED|OLD)[] _-]"
)
_PLACES = re.compile(r"(?i)(countr(y|ies)|regions?|offices?|locations?|markets?|entities)/$")
"""Under such a name, `de/` is Germany and not German."""
_HISTORY = re.compile(
    r"(?i)(?<![a-z])(release|change(log)?|history|news|whats.?new|blog|announcement|upgrad\w+|migrat\w+"
    r"|roadmap|milestone|sprint|chapter|section|lesson|exercise|module|unit|step|control)s?(?![a-z])"
)
"""Under such a name, each number has a page of its own, which no later one replaces."""
_INDEX = re.compile(r"(?i)_?index|readme|notes|overview|changelog|release[ _-]?notes")
_PAGE_EXTENSION = re.compile(r"(?i)\.(mdx?|markdown|rst|adoc|txt|html?|pdf|docx|odt)$")
_ALIASES = "|".join(filter(None, (*STABLE, *CURRENT, *UNRELEASED)))
_VERSION_FOLDER = re.compile(
    rf"(?i)(?<![^/])(?P<mark>v|version[-_ ]?)?(?P<version>{NUMBER}(?:-?(?:alpha|beta|rc)\.?\d*)?|{_ALIASES})/"
)
_VERSION_IN_NAME = re.compile(
    rf"(?i)(?<=[^/])[ _.-]+\(?(?:(?P<mark>v|version ?|rev ?)(?P<version>{NUMBER})|{OLD})\)?"
    r"(?:[ _.-]+\(?(?:final|approved|signed)\)?)?(?=(\.[a-z]+)?$)"
)
_DOCUSAURUS = re.compile(
    r"(?P<site>(?:.*/)?)(?:(?:(?P<plugin>[\w-]+)_)?versioned_docs"
    r"|i18n/(?P<language>[\w-]+)/docusaurus-plugin-content-docs(?:-(?P<translated>[\w-]+))?)/(?:current/)?"
)
_COUNTRY_CODES = {"cn": "zh", "jp": "ja", "kr": "ko", "ua": "uk", "nb": "no"}
_CODES = (
    "ar bg bn ca cs da de el en es et fa fi fr he hi hr hu id it ja ko lt lv ms nl no pl pt ro ru sk sl sr "
    "sv ta th tr uk ur vi zh"
)
_TAG = rf"((?:{'|'.join([*_CODES.split(), *_COUNTRY_CODES])})(?:[-_](?:[a-z]{{2}}|han[st]))?)"
_LANGUAGE = re.compile(rf"(?i)(?<![^/]){_TAG}/|(?<=[^/])[._-]{_TAG}$")

Tree = dict[str, dict[str, list[str]]]
"""The files of some versions: by version, and then by what follows the version in their paths."""


@dataclass(frozen=True)
class Placing:
    """Where one file stands among the editions of its page."""

    page: str
    """A path that all its versions share."""
    version: str = ""
    is_older: bool = False
    is_doubtful: bool = False
    """Set if only a number such as 5.1 calls it a version. That may as well be a chapter's."""
    original: str | None = None
    """A path that all its translations share, if it may have any."""
    language: str = ""
    """The language that its path names."""


def is_archived(path: str) -> bool:
    *folders, name = path.split("/")
    return any(map(_ARCHIVE.fullmatch, folders)) or bool(_NAMED_OUTDATED.search(name))


def are_versions(one: str, other: str) -> bool:
    """Whether two paths differ only in a folder that is named like a version."""
    return _VERSION_FOLDER.sub("", one, count=1) == _VERSION_FOLDER.sub("", other, count=1)


def placings(paths: Collection[str], unversioned: Collection[str] = ()) -> dict[str, Placing]:
    """Gives the placing of each file that has other editions, or belongs to an old version of a site."""
    folders = {folder for path in paths for folder in _folders(path)}
    found = {path: Placing(_PAGE_EXTENSION.sub("", _as_on_site(path, folders))) for path in paths}
    # Docusaurus and mike list a site's releases in this file. The highest is the one that the site shows.
    sites = [path.removesuffix("versions.json") for path in paths if basename(path) == "versions.json"]
    published = {*sites, *(_as_on_site(f"{site}versioned_docs/", folders) + "/" for site in sites)}
    versioned = {path: one for path, one in found.items() if path not in unversioned}
    for pattern in (_VERSION_FOLDER, _VERSION_IN_NAME):
        versioned |= _with_versions(versioned, pattern, published)
    found |= versioned | _with_archived(versioned)
    found |= _with_languages(found)
    versions = defaultdict(set)
    for path, one in found.items():
        versions[one.page].add((one.version, is_archived(path)))
    return {
        path: one
        for path, one in found.items()
        if len(versions[one.page]) > 1 or one.is_older or one.original
    }


def _folders(path: str) -> Iterator[str]:
    while path := dirname(path):
        yield path


def _as_on_site(path: str, folders: set[str]) -> str:
    """Docusaurus keeps versions and translations apart from `docs`, which may be above the site's folder."""
    if not (found := _DOCUSAURUS.match(path)):
        return path
    site, name = found["site"], found["plugin"] or found["translated"] or "docs"
    outside = f"{dirname(site[:-1])}/{name}".lstrip("/")
    docs = outside if site + name not in folders and outside in folders else site + name
    return "/".join(filter(None, [docs, found["language"], path[found.end() :]]))


def _with_versions(
    found: dict[str, Placing], pattern: re.Pattern[str], published: set[str]
) -> dict[str, Placing]:
    """Each tree is named by what stands before the version in its paths."""
    trees: dict[str, Tree] = defaultdict(lambda: defaultdict(dict))
    marked, by_page = set(), defaultdict(list)
    for path, one in found.items():
        by_page[one.page].append(path)
        for match in () if one.version else pattern.finditer(one.page):
            before, rest = one.page[: match.start()], one.page[match.end() :]
            trees[before][(match["version"] or OLD).lower()].setdefault(rest, []).append(path)
            if match["mark"] or not match["version"]:
                marked.add(before)
    placed: dict[str, Placing] = {}
    for before in sorted(trees, key=len):
        tree = trees[before]
        if tree.keys() >= {"stable", "latest"}:
            tree |= _branches(before, tree["latest"], by_page)
        bare = {rest: by_page[before + rest] for pages in tree.values() for rest in pages}
        if any(paths and not _INDEX.fullmatch(rest) for rest, paths in bare.items()):
            # Beside `v2` and `v3`, the one with no number is the first.
            is_first = all(version.isdigit() and int(version) > 1 for version in tree)
            tree["1" if is_first else ""] = {rest: paths for rest, paths in bare.items() if paths}
        if _has_versions(before, tree, is_marked=before in marked):
            is_doubtful = before not in marked and all(version[:1].isdigit() for version in tree)
            for path, placing in _placed(before, tree, is_published=before in published or "stable" in tree):
                placed.setdefault(path, replace(placing, is_doubtful=is_doubtful))
    return placed


def _branches(before: str, latest: Collection[str], by_page: dict[str, list[str]]) -> Tree:
    """Beside `stable` and `latest`, Read the Docs builds each branch into a folder of the branch's name."""
    branches: Tree = defaultdict(dict)
    for page, paths in by_page.items():
        name, _, rest = page.removeprefix(before).partition("/")
        if page.startswith(before) and rest in latest and not _VERSION_FOLDER.match(f"{name}/"):
            branches[name][rest] = paths
    return branches


def _has_versions(before: str, tree: Tree, *, is_marked: bool) -> bool:
    """Folders are also numbered for years, chapters and releases, whose pages are all current."""
    numbered = [version for version in tree if version[:1].isdigit() or version == OLD]
    aliases = tree.keys() & {*STABLE, *CURRENT} - {""}
    if len(tree) < 2 or not (numbered or len(aliases) > 1):
        return False
    folder, name = before.rpartition("/")[::2]
    if OLD not in tree and _HISTORY.search(f"{basename(folder)}/{name}"):
        return False
    pages = [rest for version in tree.values() for rest in version if not _INDEX.fullmatch(rest)]
    is_dotted = all(re.match(r"\d{1,3}\.", version) for version in numbered)
    return bool(aliases) or ((is_marked or is_dotted) and len(set(pages)) < len(pages))


def _placed(before: str, tree: Tree, *, is_published: bool) -> Iterator[tuple[str, Placing]]:
    newest = tree[max(tree, key=newness)]
    in_force = {*STABLE, *CURRENT}
    if is_published:
        in_force.add(max(tree.keys() - in_force, key=newness, default=""))
    for version, pages in tree.items():
        is_past = version not in in_force and is_released(version)
        newer = [tree[other] for other in tree if newness(other) > newness(version)]
        # If the newest version is a whole copy of the site, a page that it lacks has been removed.
        is_replaced = bool(newer) and len(pages.keys() & newest.keys()) > max(len(pages) / 2, 1)
        for rest, paths in pages.items():
            is_older = is_past and (is_replaced or any(rest in others for others in newer))
            yield from ((path, Placing(before + rest, version, is_older)) for path in paths)


def _with_archived(found: dict[str, Placing]) -> dict[str, Placing]:
    """`archive/2019/travel.md` is an edition of `travel.md`. An archive's README is about the archive."""
    pages, placed = {one.page for one in found.values()}, {}
    for path, one in found.items():
        *folders, name = one.page.split("/")
        at = next((at for at, folder in enumerate(folders) if _ARCHIVE.fullmatch(folder)), None)
        if at is None:
            continue
        inside = [folder for folder in folders[at + 1 :] if not re.fullmatch(r"[\d.-]+", folder)]
        page = "/".join([*folders[:at], *inside, name])
        if page in pages and (inside or not _INDEX.fullmatch(name)):
            placed[path] = replace(one, page=page)
    return placed


def _with_languages(found: dict[str, Placing]) -> dict[str, Placing]:
    """`it/` and `hr/` may be departments. So only the language of its text settles what a file is."""
    tags: dict[str, dict[str, str]] = defaultdict(dict)
    """For each page, the tag of each path that may be in a language."""
    for path, one in found.items():
        tags[one.page][path] = ""
        for match in _LANGUAGE.finditer(one.page):
            if _PLACES.search(one.page, 0, match.start()):
                continue
            tags[one.page[: match.start()] + one.page[match.end() :]][path] = (match[1] or match[2]).lower()
    placed: dict[str, Placing] = {}
    for page, paths in sorted(tags.items(), key=lambda item: len(item[1])):
        # One language for two countries is two texts, such as `en-us` and `en-gb`.
        languages = [_COUNTRY_CODES.get(tag[:2], tag[:2]) for tag in set(paths.values())]
        if len(languages) > 1 and languages.count("en") < 2:
            for path, tag in paths.items():
                language = _COUNTRY_CODES.get(tag[:2], tag[:2])
                placed[path] = replace(found[path], original=page, language=language)
    return placed
