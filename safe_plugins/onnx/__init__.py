"""ONNX models. One passes through `ir`, `shapes`, `parser`, `match`, `analysis` and `rewrite`."""
