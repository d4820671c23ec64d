"""The Kubernetes API, and how its objects, pods and Secrets are read."""
