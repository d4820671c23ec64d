# Documents that follow two repositories, with links back to the commit that each hit came from.
#   kubectl create secret generic runbooks --from-file=ssh-privatekey=deploy-key --from-file=known_hosts
apiVersion: hybridrag.dev/v1alpha1
kind: HybridRagStack
metadata:
  name: handbook
spec:
  llm:
    url: http://host.docker.internal:11434
    model: qwen3.5:9b
  sources:
    - name: handbook
      git:
        url: https://git.example.com/platform/handbook.git
        ref: main
        path: docs
      include: ["*.md"]
      exclude: [drafts/]
      link: https://git.example.com/platform/handbook/blob/{revision}/docs/{path}
      interval: 5m
    - name: runbooks
      git:
        url: git@git.example.com:platform/runbooks.git
        secret: {name: runbooks}
      metadata: {team: platform}
