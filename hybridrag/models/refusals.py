"""What a model server's refusal means. Its text may hold a key or a prompt, so it is never repeated."""

import re
from collections.abc import Collection

from hybridrag.errors import ModelError

BAD_KEY = re.compile(r"API_KEY_INVALID|valid API key")
"""Gemini answers 400 to a wrong key."""
# These name a token limit too, though another parameter in its place would not help.
LIMITS = {
    r"context.(length|window|size)|prompt is too long": (
        "The request is too long for the model. Lower spec.llm.contextTokens."
    ),
    r"tokens\W* is too large": (
        "The token limit is too high. Lower spec.answers.maxTokens, or set one in spec.llm.parameters."
    ),
    r"output limit was reached": (
        "The model ran out of tokens. Raise spec.answers.maxTokens, or the limit in spec.llm.parameters."
    ),
}
CURES = {
    "model": "Check spec.llm.model.",
    "messages": "Check that spec.llm.model is a chat model.",
    "response_format": "Ask without a JSON schema, or choose a model that takes one.",
}
OTHER_CURE = "Set spec.llm.parameters to what the model takes."


def _parameter_at_fault(said: str, sent: Collection[str]) -> str | None:
    if (field := re.search(r'"param\\?":\s*\\?"(\w+)', said)) and field[1] in sent:
        return field[1]
    # The first counts: advice on what to use instead, or a copy of the request, comes after it.
    for word in re.findall(r"(?<![\\\w])\w+", said):
        name = "response_format" if word in ("schema", "json_schema", "response_schema") else word
        # Nearly every error has one of these two in its prose.
        if name in sent and name not in ("model", "messages"):
            return name
    return None


def bad_chat_request(opening: str, status: int, said: str, sent: Collection[str]) -> ModelError | None:
    """The error for a 400 or 422 whose text shows the cause. `sent` has the request's parameters."""
    for pattern, cure in LIMITS.items():
        if re.search(pattern, said):
            return ModelError(f"{opening} {cure}", status=status)
    if name := _parameter_at_fault(said, sent):
        message = f'{opening} It refuses the parameter "{name}". {CURES.get(name, OTHER_CURE)}'
        return ModelError(message, status=status, parameter=name)
    return None
