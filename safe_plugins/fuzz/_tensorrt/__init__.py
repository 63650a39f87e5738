"""Anyone's plugin as a target, through TensorRT's parser and builder. It needs no GPU."""
