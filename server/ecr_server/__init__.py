"""The ecr server: rankers, pruning, caches and gRPC services."""
