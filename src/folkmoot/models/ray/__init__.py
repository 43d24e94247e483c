"""`local/` models on a Ray cluster. Workers only answer calls; store, budget and results stay with the driver."""

from folkmoot.models.ray.model import ClusterModel

__all__ = ["ClusterModel"]
