# yaml-language-server: $schema=../PluginConfig.schema.json
name: FlattenConcat_TRT
interface: IPluginV2Ext
extensions: 1
description: Flattens each image of each input, and joins them. It needs cuBLAS.
source:
  {library: TensorRT, release: "11.1", files: [plugin/flattenConcat/flattenConcat.cpp], fuzzed: true}
releases: {deprecated: "10.12", replacement: Use ONNX's Flatten and Concat.}
versions:
  "1":
    inputs: [xs]
    inputs_repeated: {xs: {min: "=1", max: "=32"}}
    outputs: [y]
    descriptions:
      xs: "[N, C, H, W]."
      y: All the elements of each image, along axis.
      axis: The axis on which the inputs may differ, and along which the result lies.
      ignoreBatch: 1 copies only the first image.

    input_dims: {xs: 4}
    input_dim_range:
      xs: {min: "=1, =1, =1, =1", max: "=pinf, =pinf, =pinf, =pinf"}
    max_elements: 2147483647 # offsets are 32-bit
    supported_input_types:
      single: {xs: float32}
    supported_formats: {}

    attributes: [axis, ignoreBatch]
    attributes_required: [axis, ignoreBatch]
    attribute_types: {axis: int32, ignoreBatch: int32}
    attribute_length: {axis: 1, ignoreBatch: 1}
    attribute_options: {axis: [1, 2, 3], ignoreBatch: [0, 1]}

    definitions:
      total: sum(xs[i][1] * xs[i][2] * xs[i][3] for i in range(count(xs)))
    input_dim_constraints:
      - rule: >-
          all(all(d + 1 == axis or xs[i][d + 1] == xs0[d + 1] for d in range(3)) for i in
          range(count(xs)))
        message: The inputs differ on an axis other than the one named.
        fix: Reshape each to [N, length, 1, 1], and set axis to 1.
      - rule: all(xs[i][0] == xs0_0 for i in range(count(xs)))
        message: The inputs have different batch sizes.
        fix: Give them the same first dimension.
        unchecked: true
      - rule: all(xs0[1 + d] == 1 for d in range(axis - 1))
        message: An extent before the axis is not 1, so the copies overrun the buffers.
        fix: Reshape each input to [N, length, 1, 1], and set axis to 1.
        unchecked: true

    output_dims:
      y: xs0_0, *(total if d + 1 == axis else 1 for d in range(3))
    output_types: {y: float32}

    warnings:
      - kind: wrong-result
        message: >-
          The copies run on the default stream, so nothing orders them with a non-blocking stream's
          work.
        fix: Use ONNX's Flatten and Concat.
      - kind: wrong-result
        when: ignoreBatch and xs0_0 > 1
        message: Only the first image of the output is written.
        fix: Set ignoreBatch to 0.
    known_faults:
      - finding: wrong-stream
        message: Copies on the default stream, and not on enqueue's.
      - finding: wrongly-accepted
        breaks: [input-count, input-type, dimension-range, tensor-size, attribute-shape]
        message: Can accept a wrong number of inputs, input type, extent, tensor size or field length.
      - finding: crash
        breaks: [input-rank]
        message: Can end the process, instead of refusing, on a wrong rank.
