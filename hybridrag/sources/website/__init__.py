"""The source kind `website`."""
