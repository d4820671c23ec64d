"""Whether a page is the current one: its date, its own word on that, and its place among its versions."""
