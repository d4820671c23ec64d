"""What a model server's refusal means. Its text may hold a key or a prompt, so it is never repeated."""

import re
from collections.abc import Collection

BAD_KEY = re.compile(r"API_KEY_INVALID|valid API key")
"""Gemini answers 400 to a wrong key."""
FIELD = re.compile(r'"(?:param|loc)\\?":\W*(?:body\W+)?(\w+)')
"""Where OpenAI and FastAPI name a parameter. ML Commons escapes the quotes."""
# Some of these name a token limit, though another parameter in its place would not help.
CHAT_CAUSES = {
    r"context.(length|window|size)|prompt is too long": (
        "The request is too long for the model. Lower spec.llm.contextTokens."
    ),
    r"tokens\W* is too large": (
        "The token limit is too high. Lower spec.answers.maxTokens, or set one in spec.llm.parameters."
    ),
    r"output limit was reached": (
        "The model ran out of tokens. Raise spec.answers.maxTokens, or the limit in spec.llm.parameters."
    ),
    r"content_filter": "Its content filter stopped the request. Reword the question, or change the filter.",
}
ALWAYS_SENT = {
    "model": "Check {field}.model.",
    "messages": "Check that {field}.model is a chat model.",
    "input": "Check that {field}.model is an embedding model.",
}
CURES = ALWAYS_SENT | {"response_format": "Ask without a JSON schema, or choose a model that takes one."}


def _parameter_at_fault(said: str, sent: Collection[str]) -> str | None:
    if (named := FIELD.search(said)) and named[1] in sent:
        return named[1]
    # The first counts: advice on what to use instead, or a copy of the request, comes after it.
    for word in re.findall(r"(?<![\\\w])\w+", said):
        name = "response_format" if word in ("schema", "json_schema", "response_schema") else str(word)
        # Those are ordinary words too, and nearly every error has one.
        if name in sent and name not in ALWAYS_SENT:
            return name
    return None


def diagnose(said: str, sent: Collection[str], field: str) -> tuple[str | None, str | None]:
    """Finds the parameter at fault in a 400 or 422 reply, and advice for the user. Either may be None."""
    for pattern, advice in CHAT_CAUSES.items():
        if "messages" in sent and re.search(pattern, said):
            return None, advice
    if name := _parameter_at_fault(said, sent):
        cure = CURES.get(name, "Set {field}.parameters to what the model takes.").format(field=field)
        return name, f'It refuses the parameter "{name}". {cure}'
    return None, None
