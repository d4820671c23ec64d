"""Prompts, and how many excerpts fit into one."""

import re
from dataclasses import dataclass

from hybridrag.answers.replies import Reply, ReplyFormat
from hybridrag.answers.statements import heading_of
from hybridrag.models.chat import Message
from hybridrag.passages.embedded import TITLE_CHARACTERS, headings_under
from hybridrag.passages.markdown import HEADING_SEPARATOR
from hybridrag.passages.words import stems
from hybridrag.records import Hit

TOKEN = re.compile(rb" ?[A-Z]?[a-z]{1,5}| ?[A-Z]{1,2}|[^\xc0-\xff]")
QUESTION_SHARE = 0.5
TEMPLATE_TOKENS = 16
"""The tokens that a chat template may add to each message."""

# A small model follows examples where it ignores instructions.
EXAMPLE_PASSAGES = (
    "Passage 2 (Ferry):\nThe ferry takes cars and bicycles. It leaves every 40 minutes.\n\n"
    "Passage 1 (Museum):\nThe museum opened in 1931. It is closed on Mondays. "
    "Its largest room holds the maps.\n\n"
)
GARDEN_PASSAGES = (
    "Passage 2 (Garden > Watering):\nRoses need water twice a week. "
    "The option `drip` saves water in summer, and `mist` cools the leaves.\n\n"
    "Passage 1 (Garden > Tools):\nThe shed holds spades and a hose.\n\n"
)
ANSWER_EXAMPLE = (
    "When is the museum closed?",
    Reply(answer="The museum is closed on Mondays.", citations=[1], complete=True, confidence=0.9),
)
GARDEN_EXAMPLE = (
    "Which option cools the leaves?",
    Reply(answer="The option `mist` cools the leaves.", citations=[2], complete=True, confidence=0.9),
)
REFUSAL_EXAMPLE = (
    "What does the ferry cost?",
    Reply(answer="The passages do not say.", citations=[], complete=False, confidence=0.1),
)


def tokens(text: str) -> int:
    """Estimates a text's tokens on the high side, since the model's tokenizer is not available."""
    return len(TOKEN.findall(text.encode()))


def _quoted(number: int, excerpt: Hit) -> str:
    place = [excerpt.title[:TITLE_CHARACTERS], headings_under(excerpt.title, heading_of(excerpt))]
    return f"Passage {number} ({HEADING_SEPARATOR.join(filter(None, place))}):\n{excerpt.passage}\n\n"


def _matches_closely(question: str, excerpt: Hit) -> bool:
    """Whether the excerpt holds most of the question's words."""
    asked = stems(question)
    return len(asked & stems(f"{excerpt.title} {excerpt.passage}")) > QUESTION_SHARE * len(asked)


def cost(excerpts: list[Hit]) -> int:
    return sum(tokens(_quoted(100, excerpt)) for excerpt in excerpts)


def fit(excerpts: list[Hit], room: int) -> list[Hit]:
    """Returns as many whole excerpts as fit in `room` tokens. If none fits, returns part of the first."""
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
    """The parts of a prompt other than its excerpts."""

    question: str
    form: ReplyFormat
    system_prompt: str | None = None
    with_examples: bool = True
    objection: str | None = None
    """What was wrong with the last reply."""

    def messages(self, excerpts: list[Hit]) -> list[Message]:
        system = "\n\n".join(filter(None, [self.form.instructions, self.system_prompt]))
        # The best passage and the question come last, where a small model still remembers them.
        user = "".join([_quoted(number, excerpt) for number, excerpt in enumerate(excerpts, 1)][::-1])
        if self.objection:
            user += f"Your last reply could not be used: {self.objection}\n\n"
        messages: list[Message] = [{"role": "system", "content": system}]
        for passages, question, reply in self._examples(excerpts):
            messages += [
                {"role": "user", "content": f"{passages}Question: {question}"},
                {"role": "assistant", "content": self.form.write(reply)},
            ]
        return [*messages, {"role": "user", "content": f"{user}Question: {self.question}"}]

    def _examples(self, excerpts: list[Hit]) -> list[tuple[str, str, Reply]]:
        if not self.with_examples:
            return []
        examples = [(EXAMPLE_PASSAGES, *ANSWER_EXAMPLE), (GARDEN_PASSAGES, *GARDEN_EXAMPLE)]
        # A small model never refuses unless shown how, and once shown it refuses far too often.
        if any(_matches_closely(self.question, excerpt) for excerpt in excerpts):
            return examples
        return [*examples, (EXAMPLE_PASSAGES, *REFUSAL_EXAMPLE)]

    @property
    def overhead(self) -> int:
        return sum(tokens(message["content"]) + TEMPLATE_TOKENS for message in self.messages([]))
