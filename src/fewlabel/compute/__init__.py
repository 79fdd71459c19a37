"""Where work runs: on the cores, on a device, on a cluster, or in ONNX Runtime."""
