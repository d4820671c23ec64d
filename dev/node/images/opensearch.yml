cluster.name: docker-cluster
network.host: 0.0.0.0
# The watermarks are percentages of this machine's whole disk, not of the claim.
cluster.routing.allocation.disk.threshold_enabled: false
