"""Backup: no index waits to be restored. Beside that, it makes the backups that are due or asked for."""

from hybridrag_operator.steps.backup.step import observe

__all__ = ["observe"]
