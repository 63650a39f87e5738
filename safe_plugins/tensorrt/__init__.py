"""Our plugins in TensorRT."""
