"""OpenSearch, Kubernetes and the model servers played in this process, on a simulated clock."""
