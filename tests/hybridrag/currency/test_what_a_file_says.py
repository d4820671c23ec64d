"""A file's own date, and its own word that it is outdated."""

import io
import json
from datetime import datetime

import docx
import openpyxl
import pytest

from hybridrag.currency.dates import day_of
from testkit.samples import pdf, read

DAY = "2025-03-14"


@pytest.mark.parametrize(
    "written",
    [
        *(
            "2025-03-14",
            "2025-3-14",
            "2025/03/14",
            "2025-03-14T23:30:00-08:00",
            "2025-03-14 09:00",
            "20250314",
        ),
        *("14.03.2025", "14/03/2025", "3/14/2025", "March 14, 2025", "14th March 2025", "14/Mar/25 9:15 AM"),
        *(
            "Fri, 14 Mar 2025 09:00:00 GMT",
            "D:20250314090000+01'00'",
            "2025年3月14日",
            1741942800,
            1741942800000,
        ),
        {"$date": "2025-03-14T09:00:00Z"},
    ],
)
def test_a_date_is_read_as_people_and_programs_write_it(written):
    assert day_of(written) == DAY


@pytest.mark.parametrize(
    "written",
    [
        "03/04/2025",
        "March 2025",
        "2025",
        "2025-02-30",
        "yesterday",
        "",
        None,
        True,
        7,
        "1.2.3",
        "0001-01-01",
        [1],
    ],
)
def test_what_names_no_one_day_is_no_date(written):
    assert day_of(written) is None


def saved(document):
    document.save(file := io.BytesIO())
    return file.getvalue()


def word(**properties):
    document = docx.Document()
    document.add_paragraph("Text")
    for name, value in properties.items():
        setattr(document.core_properties, name, value)
    return saved(document)


DATED = {
    "hugo.md": f"---\ndate: 2020-01-01\nlastmod: {DAY}\n---\nText",
    "toml.md": f"+++\ndate = {DAY}T09:00:00Z\n+++\nText",
    "docusaurus.mdx": "---\nlast_update:\n  date: 3/14/2025\n---\nText",
    "blog.md": f"---\ndate:\n  created: 2020-01-01\n  updated: {DAY}\n---\nText",
    "adr.md": f"# 7. Use queues\n\nDate: {DAY}\n\n## Status\n\nAccepted\n",
    "both.md": f"---\ndate: 2019-01-01\n---\nLast updated: {DAY}\n",
    "line.txt": "Travel rules\nLast updated: March 14, 2025\n\nText",
    "guide.adoc": f"= Guide\n:revdate: {DAY}\n\nText",
    "meta.html": f'<meta property="article:modified_time" content="{DAY}T09:00:00Z"><p>Text',
    "linked.html": f'<script type="application/ld+json">{{"dateModified": "{DAY}"}}</script><p>Text',
    "mail.eml": "From: a@example.com\nDate: Fri, 14 Mar 2025 09:00:00 +0100\n\nText",
    "rows.csv": f"id,body,Created,Updated At\n1,Text,2020-01-01,{DAY}\n",
    "rows.jsonl": json.dumps({"id": 1, "body": "Text", "metadata": {"modified": DAY}}),
    "word.docx": word(modified=datetime.fromisoformat(DAY)),
    "scan.pdf": pdf(
        lambda page: (page.drawString(40, 800, "Text"), page.setDateFormatter(lambda *_: "D:20250314"))
    ),
}
UNDATED = {
    "plain.md": "Text",
    "never.md": "---\nupdated: 2099-01-01\n---\nText",
    "event.md": f"# Offsite\n\nDate: {DAY}\n\nBring boots.",
    "template.docx": word(),
}


@pytest.mark.parametrize("name", DATED | UNDATED)
def test_a_file_has_the_date_that_it_states(name, tmp_path):
    [document] = read(tmp_path, name, (DATED | UNDATED)[name])
    assert (document.updated, document.outdated) == (DAY if name in DATED else None, False)


def test_a_workbook_has_the_date_of_its_properties(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = "Text"
    [document] = read(tmp_path, "book.xlsx", saved(book))
    assert document.updated == str(book.properties.modified.date())


def test_a_source_can_name_the_field_with_the_date(tmp_path):
    [record] = read(tmp_path, "a.csv", f"id,body,date,Stand\n1,Text,2020-01-01,{DAY}\n", updated="stand")
    assert record.updated == DAY


OUTDATED = [
    "---\nstatus: superseded\n---\nText",
    "---\nStatus: Superseded by ADR-0012\n---\nText",
    "---\ndeprecated: true\n---\nText",
    "+++\narchived = true\n+++\nText",
    "---\nsuperseded_by: new.md\n---\nText",
    "---\nstatus: [experimental, deprecated]\n---\nText",
    "---\nsidebar:\n  badge: Deprecated\n---\nText",
    "# 4. DNS\n\n## Context\n\nText\n\n## Status\n\nSuperseded by [DNS](0015-dns.md)\n",
    "# 4. DNS\n\n## Status\n\nAccepted\n\nSuperseded by [DNS](0015-dns.md)\n",
    "# Use queues\n\n* Status: deprecated\n* Deciders: platform\n",
    "# Use queues\n\n| | |\n|---|---|\n| **Status** | Obsolete |\n",
    "# Use queues\n\nStatus: ~~Accepted~~ Superseded by [12](12.md)\n",
    "# Deploying\n\n## Deprecation notice\n\nThis page is deprecated.",
    "# Deploying\n\nThis document is old and probably obsolete.",
    "# [DEPRECATED] Deploying\n\nText",
    "# Deploying (archived)\n\nText",
    "# Deploying\n\n> **⚠️ DEPRECATED**: Use the new tool.\n",
    "# Deploying\n\n:::warning\nThis page is no longer maintained.\n:::\n",
    '# Deploying\n\n!!! warning "Deprecated"\n    Use the new tool.\n',
]
CURRENT = [
    "---\nstatus: accepted\ndeprecated: false\nsupersedes: 3\nsuperseded_by:\n---\nText",
    "---\ntags: [legacy systems]\n---\nText",
    "# 15. DNS\n\n## Status\n\nAccepted\n\nSupersedes [DNS](0004-dns.md)\n",
    "# Deprecated features\n\nThe flag `--old` is deprecated.",
    "# Archived mail\n\nArchived mail is kept for ten years.",
    "# Options\n\n## retry\n\nDeprecated: use `attempts`.",
    "# Services\n\nBilling\n\nStatus: deprecated\n\nSearch\n\nStatus: live\n",
    "# Use queues\n\n* Status: Accepted\n* Superseded by: none\n",
    "# Client\n\n> **Deprecated:** the `timeout_ms` option goes in June.",
    "# Life of an API\n\n## Status\n\n- Active\n- Deprecated: still works\n",
    "# Gates\n\nA gate is first\n[deprecated](policy.md), or else\narchived.",
    "# Writing\n\nIf this page is out of date, tell its owner.",
    "# Writing\n\n```yaml\nstatus: deprecated\n```\n",
]


@pytest.mark.parametrize("text", OUTDATED + CURRENT)
def test_a_page_is_outdated_only_if_it_says_so_of_itself(text, tmp_path):
    [page] = read(tmp_path, "page.md", text)
    assert page.outdated == (text in OUTDATED)


def test_a_record_about_something_that_has_ended_is_not_outdated(tmp_path):
    records = read(
        tmp_path, "a.csv", "id,name,status\n1,Lease,expired\n2,Clerk,Retired\n3,Old form,superseded\n"
    )
    assert [record.outdated for record in records] == [False, False, True]
