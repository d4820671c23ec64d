"""Which files are archived, and which are versions, translations or copies of one page."""

import pytest

from hybridrag.currency.copies import text_key
from hybridrag.currency.paths import is_archived, placings

# Each is a set of paths of one page. Those after the bar are older versions.
VERSIONS = [
    "site/docs/a.mdx | site/versioned_docs/version-1.0/a.md site/versioned_docs/version-2.0/a.md",
    "docs/a.md | website/versioned_docs/version-29.7/a.md",
    "api/a.md | api_versioned_docs/version-1.x/a.md",
    "versioned_docs/version-2.10/a.md | versioned_docs/version-2.9/a.md",
    "en/stable/a.html en/latest/a.html en/v1.2.0/a.html en/feature-x/a.html | en/1.1/a.html",
    "community/v2/a.md | community/v1/a.md",
    "latest/a/index.html dev/a/index.html | 0.9/a/index.html",
    "docs/a.html docs/next/a.html | docs/1.0/a.html",
    "docs/2.0/a.md docs/3.0-rc1/a.md | docs/1.0/a.md",
    "docs/current/a.html | docs/16/a.html",
    "api/v2/users.md | api/users.md",
    "Policy_v10.docx | Policy_v2.pdf Policy.docx",
    "policy.md | policy-old.md",
    "Expenses_v2_FINAL.docx | Expenses_v1.docx",
]
SEPARATE = [
    "releases/1.1/highlights.md releases/1.2/highlights.md",
    "CHANGELOG-v1.md CHANGELOG-v2.md",
    "upgrading-to-v2.md upgrading-to-v3.md",
    "course/1.1/README.md course/1.2/README.md",
    "elections/2024/results.md elections/2025/results.md",
    "invoices/2025.01/total.md invoices/2025.02/total.md",
    "floors/1/plan.md floors/2/plan.md",
    "hosts/10.0.0.1/notes.md hosts/10.0.0.2/notes.md",
    "api/v1/users.md api/v2/orders.md",
    "envs/dev/setup.md envs/main/setup.md",
    "en-us/holidays.md en-gb/holidays.md",
    "countries/de/leave.md countries/fr/leave.md",
    "report.pdf report.docx",
    "README.md archive/README.md",
    "five-year-old.md",
]


@pytest.mark.parametrize("layout", VERSIONS)
def test_older_versions_are_known_by_their_place(layout):
    current, older = map(str.split, layout.split("|"))
    found = placings(current + older)
    assert {path: one.is_older for path, one in found.items()} == {p: p in older for p in current + older}
    assert len({one.page for one in found.values()}) == 1


@pytest.mark.parametrize("layout", SEPARATE)
def test_other_numbers_and_names_make_no_versions(layout):
    assert placings(layout.split()) == {}


def test_the_release_that_a_site_shows_is_not_outdated_beside_the_next():
    versions = [f"website/versioned_docs/version-{number}/a.md" for number in ("29.7", "30.4")]
    found = placings(["docs/a.md", "website/versions.json", *versions])
    assert [found[path].is_older for path in versions] == [True, False]


def test_a_file_can_be_named_as_outdated():
    assert is_archived("parking_DEPRECATED.md") and is_archived("a/OLD parking.docx")


def test_a_page_that_the_newest_version_of_a_site_lacks_is_older():
    found = placings(
        [f"docs/{path}.md" for path in ("1.0/a", "1.0/b", "1.0/gone", "2.0/a", "2.0/b", "2.0/new")]
    )
    assert found["docs/1.0/gone.md"].is_older and "docs/2.0/new.md" not in found


@pytest.mark.parametrize(
    "paths",
    [
        ["docs/a.md", "i18n/de/docusaurus-plugin-content-docs/current/a.md"],
        ["content/en/a.md", "content/de/a.md"],
        ["a.md", "a.de.md"],
        ["README.md", "README_de-DE.md"],
    ],
)
def test_translations_are_known_by_their_place(paths):
    original, german = map(placings(paths).get, paths)
    assert (german.original, german.language) == (original.original, "de")


def test_an_archived_page_is_an_edition_of_the_one_outside():
    found = placings(
        ["hr/travel.md", "hr/archive/2019/travel.md", "archive/hr/travel.md", "it/archive/travel.md"]
    )
    assert {one.page for one in found.values()} == {"hr/travel"} and len(found) == 3


@pytest.mark.parametrize(
    "folder", ["archive", "_Archived", "zz_Archive", "Archive 2019", "notes-archive", "old"]
)
def test_an_archive_is_known_by_its_name(folder):
    assert is_archived(f"a/{folder}/b/page.md")


@pytest.mark.parametrize(
    "path",
    [
        "archive.md",
        "archive-service/a.md",
        "email-archive/a.md",
        "deprecated-apis.md",
        "old-town/a.md",
        "archive.org/a",
        "gold/a",
    ],
)
def test_a_name_that_is_only_like_an_archive_is_none(path):
    assert not is_archived(path)


def test_layout_makes_no_other_text_but_one_sign_does():
    def key(body, title="Fees", path="fees.md"):
        return text_key(title, body, path)

    original = key("# Fees\n\n* A late book costs **$5**\n  a day.")
    assert key("Fees\n====\n\n- A late book costs $5 a day.\n", "Fees (1)", "Fees (1).txt") == original
    others = [key(f"Fees A late book costs {price} a day.") for price in ("€5", "$6", "-$5", "$.5")]
    assert len({original, *others}) == 5
    assert key("Yes.", "May I park here?") != key("Yes.", "May I smoke here?")
