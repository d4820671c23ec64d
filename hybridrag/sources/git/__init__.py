"""The source kind `git`: one folder of a repository."""
