"""The ways from this machine to a stack: the kubeconfig, a forwarded port, and a command in a pod."""
