"""A stack's Kubernetes objects, as pure functions of its spec."""
