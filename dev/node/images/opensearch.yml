cluster.name: docker-cluster
network.host: 0.0.0.0
