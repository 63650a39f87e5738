# yaml-language-server: $schema=../PluginConfig.schema.json
name: MultiscaleDeformableAttnPlugin_TRT
extensions: 1
description: For each query and head, a weighted sum of bilinear samples from several feature maps.
source: {library: TensorRT, release: "11.1"}
versions:
  "1": &version1
    interface: IPluginV2DynamicExt
    source:
      files:
        - plugin/multiscaleDeformableAttnPlugin/multiscaleDeformableAttnPluginLegacy.cpp
        - plugin/multiscaleDeformableAttnPlugin/multiscaleDeformableIm2ColCuda.cuh
      fuzzed: true
    releases: {added: "8.4", deprecated: "10.11", replacement: Use version 2.}
    inputs: [value, level_shapes, level_starts, locations, weights]
    outputs: [output]
    descriptions:
      value: "[N, S, M, D]: M heads of D channels, at the S positions of all the levels."
      level_shapes: The height and width of each level, [L, 2].
      level_starts: Each level's first position in S, [L].
      locations: (x, y) of P points on each level, [N, Q, M, L, P, 2]. 0 to 1 spans the level.
      weights: The weight of each point, [N, Q, M, L, P].
      output: "[N, Q, M, D]."

    input_dims: {value: 4, level_shapes: 2, level_starts: 1, locations: 6, weights: 5}
    input_dim_range:
      value: {min: "=1, =0, =1, =1", max: "=pinf, =pinf, =pinf, =pinf"}
      locations: {min: "=0, =1, =0, =0, =0, =0", max: "=pinf, =pinf, =pinf, =pinf, =pinf, =pinf"}
    max_elements: 2147483647 # offsets are 32-bit
    supported_input_types:
      single:
        {value: float32, level_shapes: int32, level_starts: int32, locations: float32, weights: float32}
      half:
        {value: float16, level_shapes: int32, level_starts: int32, locations: float16, weights: float16}
    supported_formats: {}

    attributes: []

    definitions:
      known_levels: min(level_shapes_0, level_starts_0, 32) if level_shapes_1 == 2 else 0
      height(l): value(level_shapes, 2 * l)
      width(l): value(level_shapes, 2 * l + 1)
      start(l): value(level_starts, l)
    input_dim_constraints:
      - rule: locations_0 == value_0 and weights_0 == value_0
        message: The inputs have different batch sizes.
        fix: Give value, locations and weights the same first dimension.
        unchecked: true
      - rule: weights_1 == locations_1
        message: The locations and the weights have different numbers of queries.
        fix: Give both the same second dimension.
      - rule: locations_2 == value_2 and weights_2 == value_2
        message: The inputs have different numbers of heads.
        fix: Give value, locations and weights the same third dimension.
      - rule: >-
          level_starts_0 == level_shapes_0 and locations_3 == level_shapes_0 and weights_3 ==
          level_shapes_0
        message: The inputs have different numbers of levels.
        fix: Give level_starts, locations and weights an entry for each row of level_shapes.
      - rule: weights_4 == locations_4
        message: The locations and the weights have different numbers of points.
        fix: Give one weight for each point.
      - rule: level_shapes_1 == 2
        message: A level does not have one height and one width.
        fix: Pass level_shapes as [L, 2].
        unchecked: true
      - rule: locations_5 == 2
        message: A location does not have two coordinates.
        fix: Pass locations as [N, Q, M, L, P, 2].
        unchecked: true
      - rule: >-
          all(min(height(l), width(l), start(l)) >= 0 and start(l) + height(l) * width(l) <= value_1
          for l in range(known_levels))
        message: A level reaches beyond value, so the kernel reads out of bounds.
        fix: Make level_shapes and level_starts describe the maps that were flattened into value.
        unchecked: true

    output_dims:
      output: value_0, locations_1, value_2, value_3
    output_types: {output: like value}

    warnings:
      - kind: wrong-result
        when: dtype(value) == 'float16'
        message: Positions and sums are computed in float16, which moves the samples on a large map.
        fix: Keep the node in float32, or use the deformable attention of safe_plugins.
    known_faults:
      - finding: wrongly-accepted
        breaks: [tensor-size]
        message: Can accept a wrong tensor size.
      - finding: crash
        breaks: [input-count, input-rank, dimension-range, constraint]
        message: >-
          Can end the process, instead of refusing, on a wrong number of inputs, rank, extent or
          relation between its arguments.

  "2":
    <<: *version1
    interface: IPluginV3
    source:
      files:
        - plugin/multiscaleDeformableAttnPlugin/multiscaleDeformableAttnPlugin.cpp
        - plugin/multiscaleDeformableAttnPlugin/multiscaleDeformableIm2ColCuda.cuh
      fuzzed: true
    releases: {added: "10.11"}

    known_faults:
      - finding: wrongly-accepted
        breaks: [dimension-range, tensor-size]
        message: Can accept a wrong extent or tensor size.
