# yaml-language-server: $schema=../PluginConfig.schema.json
name: PillarScatterPlugin
interface: IPluginV2DynamicExt
extensions: 1
description: Writes the features of each pillar to its cell of a bird's-eye map.
source:
  library: TensorRT
  release: "11.1"
  files: [plugin/pillarScatterPlugin/pillarScatter.cpp, plugin/common/kernels/pillarScatterKernels.cu]
  fuzzed: true
releases: {added: "8.4", deprecated: "10.12"}
versions:
  "1":
    inputs: [features, coords, pillars]
    outputs: [map]
    descriptions:
      features: "[B, V, 64]."
      coords: >-
        (any, any, row, column) of each pillar, [B, V, 4]. One that is out of range writes out of
        bounds.
      pillars: How many pillars of each cloud are filled, [B].
      map: "[B, 64, height, width], zero where there is no pillar."
      dense_shape: The height and width of the map.

    input_dims: {features: 3, coords: 3, pillars: {min: "=1", max: "=2"}}
    max_elements: 2147483647 # offsets are 32-bit
    supported_input_types:
      any: {features: [float32, float16], coords: int32, pillars: int32}
    supported_formats: {}

    attributes: [dense_shape]
    attributes_required: [dense_shape]
    attribute_types: {dense_shape: int32}
    attribute_length: {dense_shape: 2}
    attribute_options: {dense_shape: {min: "=1", max: "=pinf"}}

    input_dim_constraints:
      - rule: features_2 == 64
        message: The kernel is written for 64 features, and reads and writes that many.
        fix: Give each pillar 64 features, or use ONNX's ScatterND.
        unchecked: true
      - rule: shape(coords) == (features_0, features_1, 4)
        message: There are not four coordinates for each pillar.
        fix: Pass coords as [B, V, 4].
        unchecked: true
      - rule: size(pillars) == features_0
        message: There is not one count for each cloud.
        fix: Pass pillars as [B].
        unchecked: true

    output_dims:
      map: features_0, features_2, dense_shape_0, dense_shape_1
    output_types: {map: like features}

    known_faults:
      - finding: wrongly-accepted
        breaks: [input-rank, tensor-size, attribute-shape]
        message: Can accept a wrong rank, tensor size or field length.
      - finding: crash
        breaks: [input-count]
        message: Can end the process, instead of refusing, on a wrong number of inputs.
