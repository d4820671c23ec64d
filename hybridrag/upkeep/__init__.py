"""The Jobs that work on stored documents, so that the operator never holds one."""
