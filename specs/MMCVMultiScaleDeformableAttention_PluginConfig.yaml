# yaml-language-server: $schema=PluginConfig.schema.json
name: MMCVMultiScaleDeformableAttention
interface: IPluginV3
extensions: 1
namespaces: ["", safe_plugins]
description: >-
  Multi-scale deformable attention, as MultiscaleDeformableAttnPlugin_TRT, with the heads and
  channels of the output in one dimension.
versions:
  "1":
    inputs: [value, level_shapes, level_starts, locations, weights]
    outputs: [output]
    descriptions:
      value: M heads of D channels at S positions, [N, S, M, D]. Each level lies row by row.
      level_shapes: The height and width of each level, [L, 2].
      level_starts: Each level's first position, [L].
      locations: P points as (x, y), where 0 to 1 spans the level, [N, Q, M, L, P, 2].
      weights: One for each point, [N, Q, M, L, P]. They are not normalised again.
      output: The sums, [N, Q, M * D].

    input_dims: {value: 4, level_shapes: 2, level_starts: 1, locations: 6, weights: 5}
    input_dim_range:
      value: {min: "=0, =0, =0, =0", max: "=pinf, =4194304, =pinf, =pinf"}
      level_shapes: {min: "=1, =2", max: "=32, =2"}
      locations: {min: "=0, =0, =0, =1, =1, =2", max: "=pinf, =pinf, =pinf, =32, =96, =2"}
    max_extent: 2147483647 # 2^31 - 1
    max_elements: 281474976710656 # 2^48
    supported_input_types:
      single:
        value: float32
        level_shapes: &integers [int32, int64]
        level_starts: *integers
        locations: float32
        weights: float32
      half:
        value: float16
        level_shapes: *integers
        level_starts: *integers
        locations: [float32, float16]
        weights: [float32, float16]
      brain:
        value: bfloat16
        level_shapes: *integers
        level_starts: *integers
        locations: [float32, bfloat16]
        weights: [float32, bfloat16]
    supported_formats: {}
    attributes_ignored: [im2col_step]

    definitions:
      levels: min(level_shapes_0, level_starts_0, 32)
      height(level): value(level_shapes, 2 * level)
      width(level): value(level_shapes, 2 * level + 1)
      start(level): value(level_starts, level)
      test_height: min(max(value_1 // 4, 1), 64)
      test_width: max(3 * value_1 // (4 * test_height), 1)
    input_dim_constraints:
      - rule: locations_0 == value_0 and locations_2 == value_2
        message: The locations have another batch or number of heads than the value.
        fix: Pass locations as [N, Q, M, L, P, 2], with the N and M of value.
      - rule: level_shapes_0 == locations_3 and level_starts_0 == locations_3
        message: The level table has another number of levels than the locations.
        fix: Give level_shapes and level_starts one entry for each of the locations' L levels.
      - rule: all(weights[axis] == locations[axis] for axis in range(5))
        message: The weights do not match the locations.
        fix: Give one weight for each point, as [N, Q, M, L, P].
      - rule: locations_3 * locations_4 <= 96
        message: A query has more than 96 points for each head.
        fix: Split the points between several calls, and add their outputs.
      - rule: max(value_1, 1) * value_2 * value_3 <= 2147483647
        message: One image of the value has 2^31 elements or more.
        fix: Split the heads between several calls.
      # The checker applies these two where it knows the table. The kernels always do, with a fault.
      - rule: all(height(level) >= 1 and width(level) >= 1 for level in range(levels))
        message: A level has no pixels.
        fix: Give each level's height and width, both at least 1.
      - rule: all(start(level) >= 0 and start(level) + height(level) * width(level) <= value_1 for level in range(levels))
        message: A level does not lie inside the value tensor.
        fix: Make level_shapes and level_starts describe the maps that value holds at this input size.

    output_dims:
      output: value_0, locations_1, value_2 * value_3
    output_types: {output: like value}

    test_values:
      value: {min: -1, max: 1}
      level_shapes: # each level fits, wherever it starts
        - {columns: [0], min: 1, max: test_height}
        - {columns: [1], min: 1, max: test_width}
      level_starts: {min: 0, max: value_1 - test_height * test_width}
      locations: {min: -0.25, max: 1.25}
      weights: {min: 0.01 / (weights_3 * weights_4), max: 1 / (weights_3 * weights_4)}
    tolerances:
      float32:
        abs: 1.0e-5
        rel: 1.0e-5
        reason: For values up to 1, under weights that sum to at most 1, this covers the 103 float32 roundings that 96 points can take.
      float16:
        abs: 1.0e-5
        rel: 5.0e-4
        reason: The absolute part is float32's. That result is then rounded by at most 2^-11 of itself.
      bfloat16:
        abs: 1.0e-5
        rel: 4.0e-3
        reason: The absolute part is float32's. That result is then rounded by at most 2^-8 of itself.
