from hypothesis import given, settings
from hypothesis import strategies as st

from hybridrag.passages.windows import CHARACTERS_PER_WORD, split
from hybridrag.passages.words import WORD

PIECES = st.sampled_from(["word", "ZX9041", "v1.2.3", "熊猫", "😀", " ", " ", "\n", "\f", ". ", "é", "-"])


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(PIECES, max_size=300).map("".join), st.integers(16, 60))
def test_every_word_is_in_a_passage_of_its_own_page_and_none_is_too_long(body, words):
    passages = list(split(body, words))
    assert all(0 < len(text) <= words * CHARACTERS_PER_WORD for text, _ in passages)
    for number, page in enumerate(body.split("\f"), 1):
        texts = [text for text, on in passages if on in (number, None)]
        assert all(text in page for text in texts)
        assert all(any(word in text for text in texts) for word in WORD.findall(page) if len(word) < 20)


def test_a_run_with_no_spaces_is_cut_by_characters():
    assert max(len(text) for text, _ in split("a" * 50_000, 50)) == 500
