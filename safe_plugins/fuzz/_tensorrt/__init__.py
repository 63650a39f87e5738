"""The target for any plugin, tested through TensorRT's parser and builder. It needs no GPU."""
