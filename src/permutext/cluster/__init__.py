"""Training on a Dask cluster: workers read shards of the input, and their sums are added."""

from permutext.cluster.clients import connect_cluster
from permutext.cluster.jobs import part

__all__ = ["connect_cluster", "part"]
