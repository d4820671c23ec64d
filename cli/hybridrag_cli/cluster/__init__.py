"""How a command reaches a stack: through the kubeconfig, a forwarded port, or a command in a pod."""
