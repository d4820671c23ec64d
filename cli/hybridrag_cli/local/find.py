"""Finds the local stack that a command is about."""

from dataclasses import dataclass
from pathlib import Path
from shlex import quote
from typing import TYPE_CHECKING, Any

from hybridrag.errors import InvalidInput, Unavailable

if TYPE_CHECKING:
    from hybridrag_operator.workloads.local.home import Home, Run


@dataclass(frozen=True)
class LocalStack:
    """A stack that `hybridrag up` is running."""

    home: "Home"
    run: "Run"

    def token(self) -> str:
        return self.home.secret(self.run.config.tokens).strip().partition("\n")[0].strip()

    def refusals(self) -> dict[str, str]:
        """For each tool that it lacks, advice that suits a folder, which has no spec to edit."""
        if not self.run.target.is_dir():
            return {}
        no_llm = "This stack only searches. For answers, start Ollama with a chat model, and run `up` again."
        no_insights = (
            "A folder's stack records no searches. For that, give `up` a manifest with spec.insights."
        )
        return {"get_insights": no_insights} | ({} if self.run.config.spec.llm else {"rag_query": no_llm})

    def read(self) -> dict[str, Any]:
        if lack := self.home.lack_of_room():
            raise Unavailable(lack)
        if not (self.home.is_running() and (resource := self.home.resource())):
            raise Unavailable(f"The stack of {self.run.target} has stopped.")
        return dict(resource)


def is_local(stack: str | None, namespace: str | None = None, context: str | None = None) -> bool:
    """A stack in a cluster has a name with no dot or slash, so anything else is a folder or a manifest."""
    local = not stack or "." in stack or "/" in stack
    if local and (namespace or context):
        raise InvalidInput("--namespace and --context are for a stack in a cluster. Give its name too.")
    return local


def find(stack: str | None, otherwise: str = "name one in a cluster with --stack") -> LocalStack:
    """The stack of this folder or manifest. With none, the only one that is up, or the one that we are in."""
    from hybridrag_operator.workloads.local.home import Home

    homes = [Home.of(Path(stack))] if stack else Home.all()
    known = [LocalStack(home, run) for home in homes if (run := home.run())]
    running = [one for one in known if one.home.is_running()]
    # In the folder of a stack that is down, a command must not take one from elsewhere for it.
    for here in (
        [] if stack else [one.run.target for one in known if Path.cwd().is_relative_to(one.run.target)]
    ):
        if not any(here in (one.run.target, *one.run.target.parents) for one in running):
            stack, running = str(here), []
    if not running:
        if stack:
            raise Unavailable(
                f"No local stack is up for {stack}. Start it with `hybridrag up {quote(stack)}`."
            )
        raise InvalidInput(f"No local stack is up. Start one with `hybridrag up FOLDER`, or {otherwise}.")
    near = [one for one in running if Path.cwd().is_relative_to(_folder_of(one.run.target))]
    if len(candidates := near or running) > 1:
        targets = ", ".join(str(one.run.target) for one in candidates)
        raise InvalidInput(f"Several local stacks are up: {targets}. Name one by its path, as with --stack.")
    return candidates[0]


def _folder_of(target: Path) -> Path:
    return target if target.is_dir() else target.parent
