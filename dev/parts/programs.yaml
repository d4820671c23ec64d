channels: [conda-forge]
dependencies:
  - actionlint
  - just
  - kubernetes-client=1.34
  - kubernetes-helm
  - kustomize
  - maven
  - ollama=0.24=cpu*
  - opensearch=3.5.0 # knn.sh names the same version
  - openssl>=3.2
  - rclone
  - seaweedfs
  - shellcheck
  - sel(linux): coredns
  - sel(linux): etcd
  - sel(linux): kubernetes-node=1.34
  - sel(linux): kubernetes-server=1.34
