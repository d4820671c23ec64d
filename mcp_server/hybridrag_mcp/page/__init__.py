"""The web page: its files, and Markdown in a form that it can show safely."""
