"""What a plan has found."""

from dataclasses import dataclass, field


@dataclass
class Plan:
    """What applying one manifest would do."""

    stack: str
    is_new: bool
    changes: list[str] = field(default_factory=list)
    """The fields that the edit changes."""
    consequences: list[str] = field(default_factory=list)
    blocks: list[str] = field(default_factory=list)
    waits: list[str] = field(default_factory=list)
    """What the stack would wait for, as things stand."""
    unchecked: list[str] = field(default_factory=list)
    is_complete: bool = True
    """False if something in `unchecked` may restart a pod, or embed or delete a document."""

    def cannot_tell(self, what: str) -> None:
        self.unchecked.append(what)
        self.is_complete = False
