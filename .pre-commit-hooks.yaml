- id: safe-plugins-lint
  name: safe-plugins lint
  description: Find defects in TensorRT plugin specs.
  entry: safe-plugins lint
  language: python
  files: _PluginConfig\.ya?ml$

- id: safe-plugins-check
  name: safe-plugins check
  description: Prove a model's plugin nodes. Name the model and its shapes in args.
  entry: safe-plugins check
  language: python
  files: (\.onnx|\.onnxtxt|_PluginConfig\.ya?ml)$
  pass_filenames: false
