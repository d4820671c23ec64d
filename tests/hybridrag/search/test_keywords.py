"""What the keyword half matches: words as they are written, phrases, and words in place of unknown ones."""

import pytest

from hybridrag import Document, Filter, InvalidInput
from hybridrag.index.languages import reads_query
from hybridrag.index.layout import Embedder
from hybridrag.models.names import MULTILINGUAL
from hybridrag.search.query import Query
from hybridrag.search.request import SearchRequest
from hybridrag.spec import Spec
from testkit.scopes import FilterScope

WRITTEN = {
    "max_user_watches": "Raise fs.inotify.max_user_watches first.",
    "httprequest": "It wraps XMLHttpRequest.",
    "postgresql": "We run PostgreSQL.",
    "CO2": "It emits CO₂ all day.",
    "H₂O": "Add H2O.",
    "m2": "The hall has 40 m² of floor.",
    "v3.1.4": "Released as 3\\.1\\.4 today.",
    "3.11": "It needs python3.11 now.",
    "C#": "It is in C\\# too.",
    "retrieval": "**R**etrieval comes first.",
    "Besançon": "The plant is in Besanc\u0327on.",
    "αθηνα": "Η Αθήνα είναι μεγάλη.",
    "елка": "Ёлка стоит.",
    "パスワード": "ﾊﾟｽﾜｰﾄﾞを変える。",
    "밥": "밥을 먹어요.",
    "是BM25": "这是BM25算法。",
    "read the backup guide first": "Read the [backup guide](https://example.com/a/b) *first*.",
}
LOCKS = [
    Document(id="held", body="A lock is held by one process. It is not shared."),
    Document(id="mirror", body="# Start\n\nIt copies each night.\n\n# Errors\n\nIgnore: Lock is\nnot held!"),
]


async def test_a_text_is_matched_however_it_is_written(stack):
    await stack.collection().write(Document(id=query, body=body) for query, body in WRITTEN.items())
    await stack.collection().write(Document(id="power", body="That is 10³ times more."))
    for query in WRITTEN:
        assert [hit.id for hit in (await stack.collection().search(f'"{query}"')).hits] == [query]
    assert not (await stack.collection().search('"103"')).hits


async def test_a_quoted_phrase_must_occur_also_when_the_model_is_down(stack, embedder):
    await stack.collection().write(LOCKS)
    for status in (None, 500):
        embedder.before = lambda _, status=status: status
        for query in ('"lock is not held"', "what does “lock is not held” mean for one process"):
            [hit] = (await stack.collection().search(query)).hits
            assert hit.id == "mirror" and "not held" in hit.passage
        absent = await stack.collection().search('"lock is never held" process')
        assert absent.weak and not absent.hits and '"lock is never held"' in absent.warning


async def test_a_pasted_message_is_searched_without_the_quotes_that_no_document_meets(stack):
    await stack.collection().write(Document(id="a", body='ERROR: relation "users" does not exist'))
    results = await stack.collection().search('ERROR: relation "tmp_4711" does not exist')
    assert [hit.id for hit in results.hits] == ["a"]
    assert results.searched_instead == {'"tmp_4711"': ["tmp_4711"]}


async def test_an_identifier_that_no_document_has_is_weak_whatever_its_other_phrasings_find(stack):
    await stack.collection().write(Document(id="a", body="It mends CVE-2023-2976 in max-open-files."))
    results = await stack.collection().search("CVE-2024-3094", also=["It mends CVE in max-open-files."])
    assert results.hits and results.weak and "CVE-2024-3094" in results.warning
    assert not [
        query
        for query in ("CVE-2023-2976", "max_open_files")
        if (await stack.collection().search(query)).weak
    ]


@pytest.mark.parametrize(
    ("text", "phrases"),
    [
        ('"a b" and „c d“ or «e» 设置「密码」吗', ("a b", "c d", "e", "密码")),
        ('a 24" or a 27" screen', ()),
        ('{"type": "breaker", "status": 500}', ()),
        ("""failed: '"./run" "a.pdf"' with name="x" """, ()),
        ('user "admin" has too few "file descriptors" for this process', ("file descriptors",)),
        ('"" and "?" and "open', ()),
    ],
)
def test_only_words_between_quotation_marks_are_a_phrase(text, phrases):
    assert Query.of(SearchRequest(text, 5, also=['"other"'])).phrases == phrases


async def test_an_unknown_word_is_tried_as_a_typo_or_a_part_and_only_among_what_may_be_read(stack):
    await stack.collection().write(
        [
            Document(
                id="a",
                source="wiki",
                body="Take a sabbatical. The health check of gitignore fails on QX44190.",
            ),
            Document(
                id="b", source="wiki", body="Die Privathaftpflicht und die Haftpflichtschäden. Take a break."
            ),
            Document(id="c", source="hr", body="The redundancies begin. Sabatical is how we spell it."),
        ]
    )
    wiki = stack.index().within(FilterScope(sources=["wiki"]))

    async def instead(query, index=wiki):
        return (await index.search(query)).searched_instead

    assert await instead("how long is a sabatical?") == {"sabatical": ["sabbatical"]}
    assert await instead("gitignroe") == {"gitignroe": ["gitignore"]}
    assert await instead("healthcheck") == {"healthcheck": ["health check"]}
    assert await instead("Haftpflicht") == {"Haftpflicht": ["Privathaftpflicht", "Haftpflichtschäden"]}
    assert await instead("redundnacies", stack.index()) == {"redundnacies": ["redundancies"]}
    assert not await instead("sabatical", stack.index())
    for query in ("redundnacies", "QX44191", '"sabatical"', "bread", "braek recipe", "sabbaticals"):
        assert not await instead(query), query


async def test_a_word_is_not_taken_for_a_part_of_one_that_has_its_letters_by_chance(stack):
    body = (
        "The handbook covers integration, PromiseResolve, ArrayPrototypeSlice and os.availableParallelism(). "
        "See #permissionspoliciessecurity, ECONNREFUSED and the Urlaubsplan."
    )
    await stack.collection().write(Document(id="notes", body=body))
    for query in ("ERESOLVE", "ration", "RATION", "lice", "what is our Mission"):
        assert (await stack.collection().search(query)).searched_instead == {}, query
    for part, whole in {
        "book": "handbook",
        "availableParallel": "availableParallelism",
        "availableparallel": "availableParallelism",
        "REFUSED": "ECONNREFUSED",
        "Plan": "Urlaubsplan",
    }.items():
        assert (await stack.collection().search(part)).searched_instead == {part: [whole]}


def test_the_quotation_marks_of_a_long_paste_make_no_phrase():
    for words, phrases in ((50, ("two modes",)), (51, ())):
        assert Query.of(SearchRequest('"two modes"' + " word" * words, 1)).phrases == phrases


async def test_any_query_within_the_limit_is_searched(make_client, embedder):
    languages = ["english", "german", "french", "cjk", "thai", "russian", "arabic", "dutch"]
    client = await make_client(**embedder.spec, retrieval={"languages": languages})
    await client.collection().write(LOCKS)
    words = [f"w{number}_x.y" for number in range(500)]
    for query in (
        " ".join(words),
        "_".join(words),
        "".join(map(chr, range(0x4E00, 0x5E00))),
        " ".join(f'"{word}"' for word in words),
        "AND OR* lock~ (held title:x \\ /a/ NOTHING",
        "?!",
    ):
        results = await client.collection().search(query, also=[query] * 4)
        assert (results.hits or '"' in query) and not results.keyword_only, query[:20]
        assert await client.index().explain(SearchRequest(query, 1), LOCKS[0])


@pytest.mark.parametrize("also", ["one text", ["a"] * 5, ["a" * 30_000], ["\ud800"]])
def test_phrasings_beyond_the_limits_are_refused(also):
    with pytest.raises(InvalidInput):
        SearchRequest("query", 5, also=also)


@pytest.mark.parametrize(
    ("text", "is_read"),
    [
        ("how do I put a cluster to sleep", True),
        ("kubectl cnpg fencing on", True),
        ("what does TNF-α do in Zoë's study", True),
        ("Haftpflicht", True),
        ("Wie viele Tage Urlaub habe ich?", False),
        ("비밀번호", False),
        ("PostgreSQL 백업 방법", False),
        ("пароль", False),
    ],
)
def test_an_english_model_does_not_read_a_query_in_another_language(text, is_read):
    assert reads_query(Embedder.of(Spec()), text) == is_read
    assert reads_query(Embedder.of(Spec(embedding={"model": MULTILINGUAL})), text)


async def test_explain_names_what_leaves_a_document_out(stack):
    await stack.collection().write(LOCKS)
    where = Filter(sources=["api"], path="mirror", metadata={"team": "a"})
    found = await stack.index().explain(SearchRequest('"is not held" procces', 1, where), LOCKS[0])
    assert found.left_out_by == ["path", "metadata team", 'the phrase "is not held"']
    assert found.words.required == ["is not held"] and found.fused.rank is None
    found = await stack.index().explain(SearchRequest("proccess", 1, also=["shared mutex"]), LOCKS[0])
    assert found.searched_instead == {"proccess": ["process"]}
    assert (found.words.matched, found.words.missing) == (["process", "shared"], ["mutex"])


async def test_the_passage_that_has_an_identifier_is_shown_before_one_that_is_only_like_it(stack):
    body = (
        "# 14.0.2\n\nRelease notes: pre and glob, pre and glob.\n\n# 14.1.1\n\nIt adds the flag `--pre-glob`."
    )
    await stack.collection().write(Document(id="changes", body=body))
    for query in ("v14.1.1", "--pre-glob", "what do the release notes say of pre and v14.1.1"):
        [hit] = (await stack.collection().search(query, max_characters=60)).hits
        assert "It adds" in hit.passage, query
    [hit] = (await stack.collection().search("--pre-glob", max_characters=60)).hits
    assert [passage.heading for passage in hit.passages] == ["14.1.1"]
