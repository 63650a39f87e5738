# yaml-language-server: $schema=../PluginConfig.schema.json
name: CustomFCPluginDynamic
interface: IPluginV2DynamicExt
extensions: 1
description: Multiplies each token by a matrix, with no bias. It needs cuBLASLt.
source: {library: TensorRT, release: "11.1", files: [plugin/fcPlugin/fcPlugin.cpp], fuzzed: true}
releases: {added: "7.0", deprecated: "10.6", replacement: Use ONNX's MatMul.}
versions:
  "1":
    inputs: [x]
    outputs: [y]
    descriptions:
      x: "[S, B, K, 1, 1]."
      y: "[S, B, M, 1, 1]."
      out_dims: M.
      type_id: The type of x. 0 is float32, and 1 is float16.
      W: The matrix, of K * M values.

    input_dims: {x: 5}
    input_dim_range:
      x: {min: "=1, =1, =1, =1, =1", max: "=pinf, =pinf, =pinf, =1, =1"}
    max_elements: 2147483647 # offsets are 32-bit
    supported_input_types:
      any: {x: [float32, float16]}
    supported_formats: {}

    attributes: [out_dims, type_id, W]
    attributes_required: [out_dims, type_id, W]
    weights: [W]
    attribute_types: {out_dims: int32, type_id: int32, W: [float32, float16]}
    attribute_length: {out_dims: 1, type_id: 1, W: -1}
    attribute_options: {out_dims: {min: "=1", max: "=pinf"}, type_id: [0, 1]}

    input_dim_constraints:
      - rule: type_id == type_code(x)
        message: type_id is not the type of the input.
        fix: Set it to 0 for float32, or 1 for float16.
      - rule: size(W) == x_2 * out_dims
        message: The matrix does not fit the input and out_dims.
        fix: Give W K * out_dims values.
        unchecked: true

    output_dims:
      y: x_0, x_1, out_dims, 1, 1
    output_types: {y: like x}

    warnings:
      - kind: not-repeatable
        message: The algorithm is chosen by timing, so two builds can round differently.
        fix: Use ONNX's MatMul, with a timing cache.
    known_faults:
      - finding: wrongly-accepted
        breaks:
          [input-rank, dimension-range, tensor-size, attribute-type, attribute-shape, attribute-value]
        message: Can accept a wrong rank, extent, tensor size, field type, field length or field value.
      - finding: crash
        breaks: [attribute-type]
        message: Can end the process, instead of refusing, on a wrong field type.
