# The MCP server at https://search.example.com/mcp, with your certificate in the Secret `search-tls`.
# In your ingress controller, turn response buffering off and allow reads of at least 60 s.
apiVersion: hybridrag.dev/v1alpha1
kind: HybridRagStack
metadata:
  name: search
spec:
  llm:
    url: http://host.docker.internal:11434
    model: qwen3.5:9b
  mcp:
    publicUrl: https://search.example.com
    readOnly: true
  sources:
    - name: articles
      configMap: {name: articles}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: search
spec:
  tls:
    - hosts: [search.example.com]
      secretName: search-tls
  rules:
    - host: search.example.com
      http:
        # Not `/`, which would publish /metrics too.
        paths:
          - path: /mcp
            pathType: Prefix
            backend: {service: {name: search-mcp, port: {number: 8000}}}
          - path: /sse
            pathType: Prefix
            backend: {service: {name: search-mcp, port: {number: 8000}}}
          - path: /.well-known/oauth-protected-resource   # for signing in, with mcp.auth.jwt
            pathType: ImplementationSpecific
            backend: {service: {name: search-mcp, port: {number: 8000}}}
          - path: /messages
            pathType: Prefix
            backend: {service: {name: search-mcp, port: {number: 8000}}}
