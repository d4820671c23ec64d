"""Why a document is not in the index, as far as the syncs know."""

from collections.abc import Mapping

from hybridrag.sync.receipts import Receipt, SkippedItem

UNMENTIONED = (
    "No sync reported that id. The document may have another, be missing from its source, or be left out "
    "by the source's `include` or `exclude`."
)


def why_absent(id: str, receipts: list[Receipt], skipped: Mapping[str, list[SkippedItem]]) -> list[str]:
    """One sentence or more for each source that knows something."""
    reported = [
        f'The source "{receipt.source}" left it out. {item.path}: {item.reason.rstrip(".")}.'
        for receipt in receipts
        for item in skipped.get(receipt.source, ())
        if _is_within(id, item.path)
    ]
    return reported or [*filter(None, map(_trouble, receipts)), UNMENTIONED]


def _is_within(id: str, path: str) -> bool:
    """Whether it is that file, or is in that folder, or is a record of that file."""
    return id == path or id.startswith((f"{path.rstrip('/')}/", f"{path}#"))


def _trouble(receipt: Receipt) -> str | None:
    if receipt.problem:
        return f'The source "{receipt.source}" may be out of date. {receipt.problem}'
    return None if receipt.finished else f'The source "{receipt.source}" has not finished its sync.'
