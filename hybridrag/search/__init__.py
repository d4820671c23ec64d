"""The stages of a search: retrieve documents, choose their passages, and judge the result."""
