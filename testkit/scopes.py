"""A limit on what a view of an index may read."""

from hybridrag.filters import Filter


class FilterScope(Filter):
    def admits(self, record):
        """Whether `clauses` would match a record that was read by its key, with FILTER_FIELDS."""
        wanted = [one["terms"]["tags"] for name, one in self.named_clauses().items() if "metadata" in name]
        return (
            (not self.sources or record.get("source") in self.sources)
            and all(set(tags).intersection(record.get("tags", ())) for tags in wanted)
            and ((record.get("path") or "").startswith(self.path) or record.get("id") == self.path)
        )
