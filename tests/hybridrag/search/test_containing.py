"""`contains`: every document that holds a text."""

import random

import pytest

from hybridrag import Document, Filter, InvalidInput
from hybridrag.search import containing
from testkit.scopes import FilterScope

WORDS = """
request queue Aegis Zoë Brückner Straße fs.inotify.max_user_watches --no-verify v2.7.3 dev2.7 C++ CO₂ 10³
XMLHttpRequest https://example.com/a?b=1 Ёлка чай Αθήνας ΟΔΟΣ 这是BM25算法 비밀번호를 รหัสผ่าน ﾊﾟｽﾜｰﾄﾞ
हिन्दी مَرْحَبًا **R**etrieval => the [a](b.md) İstanbul 1.0rc1 😀
"""


async def test_the_list_is_that_of_a_search_through_every_text(stack):
    chance = random.Random(3)
    bodies = {f"{number:02}": " ".join(chance.sample(WORDS.split(), 5)) for number in range(25)}
    await stack.collection().write(Document(id=id, body=body) for id, body in bodies.items())
    for _ in range(120):
        body = chance.choice(list(bodies.values()))
        start = chance.randrange(len(body))
        if text := body[start : start + chance.randint(1, 20)].strip():
            listed = await stack.collection().page(contains=text)
            pattern = containing._pattern(text)
            expected = [id for id, body in bodies.items() if pattern.search(body)]
            assert expected and ([one.id for one in listed.documents], listed.total) == (
                expected,
                len(expected),
            ), text


async def test_pages_have_the_exact_total_and_the_matching_lines(stack):
    body = "# Limits\n\nSet MAX\\_OPEN\\_FILES, max_open_files.\nOr not.\n" + "x" * 500 + " max_open_files"
    documents = [Document(id=str(number), source="wiki", body=body) for number in range(3)]
    documents += [
        Document(id="near", source="wiki", body="The max open files."),
        Document(id="hidden", source="hr", body=body),
        Document(id="titled", source="wiki", title="On max_open_files", body="See above."),
        Document(id="many", source="wiki", body="max_open_files\n" * 11),
    ]
    await stack.collection().write(documents)
    view, pages, cursor = stack.index().within(FilterScope(sources=["wiki"])), [], ""
    while cursor is not None:
        pages.append(await view.page(limit=2, cursor=cursor, contains="x_open_fil"))
        cursor = pages[-1].next_cursor
    assert [[one.id for one in page.documents] for page in pages] == [["0", "1"], ["2", "many"], ["titled"]]
    assert {page.total for page in pages} == {5}

    short, long = pages[0].documents[0].lines
    assert (short.line, short.text) == (3, "Set MAX\\_OPEN\\_FILES, max_open_files.")
    assert long.line == 5 and len(long.text) < 150 and body[long.offset :] == long.text
    assert [(len(one.lines), one.more_lines) for one in pages[1].documents] == [(2, False), (10, True)]
    assert (await view.page(Filter(path="many"), contains="files max")).total == 1
    assert [one.id for one in (await view.page(contains=" open ")).documents] == ["near"]
    assert (await view.page(contains="max.open")).total == 0


async def test_a_text_that_cannot_be_listed_is_refused(stack, monkeypatch):
    await stack.collection().write(Document(id=id, body=f"The end of {id}.") for id in ("north", "south"))
    monkeypatch.setattr(containing, "MOST_READ", 1)
    assert (await stack.collection().page(contains="end of north")).total == 1
    for text, said in (("end", "2 documents would have to be read"), (" ", "1,000"), ("x" * 1001, "1,000")):
        with pytest.raises(InvalidInput, match=said):
            await stack.collection().page(contains=text)
