"""How a cluster's nodes are shared out among workers."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

_MOST_CPUS = 16  # one engine gains nothing from more
_CPUS_BESIDE_A_GPU = 4


class Place(NamedTuple):
    node: str
    host: str
    cpus: int
    gpus: int


def places(nodes: Sequence[Mapping[str, Any]]) -> list[Place]:
    """Give a worker to each GPU of `ray.nodes()`. With no GPU, split each node's CPUs among as few as will do."""
    on_gpus, on_cpus = list[Place](), list[Place]()
    for node in filter(lambda node: node["Alive"], nodes):
        cpus, gpus = (int(node["Resources"].get(kind, 0)) for kind in ("CPU", "GPU"))
        where = node["NodeID"], node["NodeManagerAddress"]
        if gpus:
            on_gpus += [Place(*where, min(cpus // gpus, _CPUS_BESIDE_A_GPU), 1)] * gpus
        elif workers := math.ceil(cpus / _MOST_CPUS):
            on_cpus += [Place(*where, cpus // workers, 0)] * workers
    return on_gpus or on_cpus
