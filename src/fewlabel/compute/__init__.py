"""Where work runs: on the cores, on a device, on a cluster, or in ONNX Runtime."""

from fewlabel.compute.cluster import cluster_address, spread
from fewlabel.compute.cores import core_count, on_all_cores, session_of
from fewlabel.compute.devices import device, device_for, to_device, to_host

__all__ = [
    "cluster_address",
    "core_count",
    "device",
    "device_for",
    "on_all_cores",
    "session_of",
    "spread",
    "to_device",
    "to_host",
]
