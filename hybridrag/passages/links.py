"""Links that land on a section or a page."""

from urllib.parse import quote


def link_into(url: str | None, anchor: str | None, page: int | None = None) -> str | None:
    """A link that already has a fragment is left as it is."""
    fragment = f"page={page}" if page else anchor
    return f"{url}#{quote(fragment, safe='=:')}" if url and fragment and "#" not in url else url
