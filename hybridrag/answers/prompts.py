"""Prompts, and how many excerpts fit into one."""

import re
from dataclasses import dataclass

from hybridrag.answers.citations import speaks_of
from hybridrag.answers.replies import Form, Reply
from hybridrag.models.chat import Message
from hybridrag.passages.embedded import TITLE_CHARACTERS
from hybridrag.records import Hit

TOKEN = re.compile(rb" ?[A-Z]?[a-z]{1,5}| ?[A-Z]{1,2}|[^\xc0-\xff]")
TEMPLATE_TOKENS = 16
"""What a chat template may add to each message."""

# A small model follows examples where it ignores instructions.
EXAMPLE_PASSAGES = (
    "Passage 2 (Ferry):\nThe ferry takes cars and bicycles.\n\n"
    "Passage 1 (Museum):\nThe museum opened in 1931. It is closed on Mondays.\n\n"
)
ANSWER_EXAMPLE = (
    "When is the museum closed?",
    Reply(answer="The museum is closed on Mondays.", citations=[1], complete=True, confidence=0.9),
)
REFUSAL_EXAMPLE = (
    "What does the ferry cost?",
    Reply(answer="The passages do not say.", citations=[], complete=False, confidence=0.1),
)


def tokens(text: str) -> int:
    """An estimate on the high side, since the model's tokenizer is not at hand."""
    return len(TOKEN.findall(text.encode()))


def _quoted(number: int, excerpt: Hit) -> str:
    return f"Passage {number} ({excerpt.title[:TITLE_CHARACTERS]}):\n{excerpt.passage}\n\n"


def cost(excerpts: list[Hit]) -> int:
    return sum(tokens(_quoted(100, excerpt)) for excerpt in excerpts)


def fit(excerpts: list[Hit], room: int) -> list[Hit]:
    """As many whole excerpts as `room` tokens hold; failing that, the start of the first."""
    chosen: list[Hit] = []
    for excerpt in excerpts:
        if (size := cost([excerpt])) <= room:
            chosen.append(excerpt)
            room -= size
    if chosen or len(excerpts[0].passage) < 80:
        return chosen
    text = excerpts[0].passage
    return fit([excerpts[0].model_copy(update={"passage": text[: len(text) * 3 // 4]})], room)


@dataclass(frozen=True)
class Prompt:
    """All of a prompt but its excerpts."""

    question: str
    form: Form
    house_rules: str | None = None
    with_examples: bool = True
    objection: str | None = None
    """What was wrong with the last reply."""

    def messages(self, excerpts: list[Hit]) -> list[Message]:
        system = "\n\n".join(filter(None, [self.form.instructions, self.house_rules]))
        # The best passage and the question come last, where a small model still remembers them.
        user = "".join([_quoted(number, excerpt) for number, excerpt in enumerate(excerpts, 1)][::-1])
        if self.objection:
            user += f"Your last reply could not be used: {self.objection}\n\n"
        messages: list[Message] = [{"role": "system", "content": system}]
        for question, reply in self._examples(excerpts):
            messages += [
                {"role": "user", "content": f"{EXAMPLE_PASSAGES}Question: {question}"},
                {"role": "assistant", "content": self.form.write(reply)},
            ]
        return [*messages, {"role": "user", "content": f"{user}Question: {self.question}"}]

    def _examples(self, excerpts: list[Hit]) -> list[tuple[str, Reply]]:
        if not self.with_examples:
            return []
        # A small model never refuses unless shown how, and once shown it refuses far too often.
        if any(speaks_of(self.question, excerpt) for excerpt in excerpts):
            return [ANSWER_EXAMPLE]
        return [ANSWER_EXAMPLE, REFUSAL_EXAMPLE]

    @property
    def overhead(self) -> int:
        return sum(tokens(message["content"]) + TEMPLATE_TOKENS for message in self.messages([]))
