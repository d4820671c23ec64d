"""What `hybridrag up` tells the user, from the stack's status."""

import sys
import time
from collections.abc import Iterator
from contextlib import suppress

from rich.console import Console
from rich.text import Text

from hybridrag.runtime.assistants import configurations, signed_in_page
from hybridrag.runtime.config import Config
from hybridrag.values import counted
from hybridrag_cli.output import CONTROL
from hybridrag_operator.api.status import HistoryEntry, Status

STARTING = {
    "OpenSearch": "Starting OpenSearch",
    "ModelServer": "Loading the embedding model. The first time, it is downloaded and converted",
    "McpServer": "Starting the MCP server",
}
OPTIONS = {
    "allowMassDelete": "--allow-mass-delete",
    "embedding.model": "--embedding-model",
    "spec.llm": "--llm or --no-llm",
}
"""For a folder, the option that stands for a field which a message names."""
QUIET_SECONDS = 5
"""Without a terminal, progress is a line at most this often."""
PATIENCE = 4
"""Seconds for which a step may wait before that is worth a line."""


class Display:
    """Lines that stay, above one that shows what is under way."""

    def __init__(self, *, has_options: bool) -> None:
        self._has_options = has_options
        self._spinner = Console(stderr=True).status("")
        self._activity, self._shown_at = "", 0.0
        self._told: dict[str, str] = {}
        self._troubled: dict[str, str] = {}
        self._waits: dict[str, float] = {}
        self._history: list[HistoryEntry] | None = None

    def say(self, text: str) -> None:
        if self._has_options:
            text += "".join(f" (Here, use {option}.)" for name, option in OPTIONS.items() if name in text)
        with suppress(OSError):  # The terminal may be gone.
            self._spinner.stop()
            print(CONTROL.sub("", text), flush=True)

    def busy(self, activity: str) -> None:
        with suppress(OSError):
            if not activity:
                self._spinner.stop()
            elif sys.stderr.isatty():
                self._spinner.update(Text(CONTROL.sub("", activity), no_wrap=True, overflow="ellipsis"))
                self._spinner.start()
            elif activity != self._activity and time.monotonic() > self._shown_at + QUIET_SECONDS:
                self._activity, self._shown_at = activity, time.monotonic()
                print(CONTROL.sub("", f"{activity}…"), file=sys.stderr, flush=True)

    def welcome(self, config: Config, token: str) -> None:
        for client, settings in configurations(config.name, f"{config.mcp_url}/mcp", token).items():
            self.say(f"\n{client}\n  {settings}")
        if config.spec.mcp.page:
            self.say(f"\nSearch in your browser\n  {signed_in_page(config.mcp_url, token)}")
        self.say(
            '\nIn another terminal, try: hybridrag search "a few words"\n'
            "To move to a cluster, add --print-manifest to this command.\n"
            "Ctrl-C stops the stack, and keeps its data.\n"
        )

    def follow(self, status: Status, failures: list[str], *, is_up: bool) -> None:
        """`failures` are those of servers that could not start."""
        for entry in status.history or ():
            if self._history is not None and entry not in self._history and entry.reason == "Repaired":
                self.say(f"Repaired: {entry.message}")
        self._history = status.history or []
        # A trouble is told again if it comes back. A result holds until another takes its place.
        troubles = {failure: failure for failure in failures} or dict(self._troubles(status))
        results = dict(_results(status)) if is_up else {}
        for subject, line in (troubles | results).items():
            if (self._troubled | self._told).get(subject) != line:
                self.say(line)
        self._troubled = troubles
        self._told |= results
        self.busy(_activity(status, is_up=is_up))

    def _troubles(self, status: Status) -> Iterator[tuple[str, str]]:
        waiting = [step for step in status.steps or () if step.state in ("Waiting", "Stalled")]
        self._waits = {step.name: self._waits.get(step.name, time.monotonic()) for step in waiting}
        for step in waiting:
            # A source's own line tells of its sync.
            if step.name != "Documents" and time.monotonic() > self._waits[step.name] + PATIENCE:
                yield step.name, step.message or ""
        if unread := status.condition("LanguagesUnread"):
            yield "languages", unread.message


def can_search(status: Status) -> bool:
    """Whether keyword search works, and has something to find or nothing more to wait for."""
    steps = {step.name: step.state for step in status.steps or ()}
    if steps.get("McpServer") != "InSync" or steps.get("Documents", "Pending") == "Pending":
        return False
    return bool(status.documents) or all(one.last_success or one.last_error for one in status.sources or ())


def _results(status: Status) -> Iterator[tuple[str, str]]:
    for source in status.sources or ():
        if source.last_error:
            yield f"source {source.name}", f"{source.name}: {source.last_error}"
        elif source.last_success and not source.progress:
            line = f"{source.name}: {counted(source.documents, 'document')}"
            if source.skipped_count:
                line += f", and {source.skipped_count:,} left out, which `hybridrag skipped` lists"
            yield f"source {source.name}", f"{line}."
    if status.holds("Ready") and status.documents:
        yield (
            f"generation {status.observed_generation}",
            "Ready: search finds documents by keyword and by meaning.",
        )


def _activity(status: Status, *, is_up: bool) -> str:
    working = {step.name: step for step in status.steps or () if step.state == "Working"}
    activities = [text for name, text in STARTING.items() if name in working]
    activities += [f"Reading {one.name}: {one.progress}" for one in status.sources or () if one.progress]
    for vectors in status.vectors or ():
        if vectors.waiting:
            left = f", {vectors.time_left} left" if vectors.time_left else ""
            activities.append(
                f"Embedding {counted(vectors.waiting, 'document')}{left}. Keywords work meanwhile"
            )
    if not is_up:
        activities.append("Reading the documents")
    activities += [(step.message or "").rstrip(".") for step in working.values()]
    return next(iter(activities), "")
