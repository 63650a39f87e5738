# A made-up plugin with four inputs and two outputs of different types.
name: Mixed
extensions: 1
namespaces: ["", other]
versions:
  "1":
    inputs: [x, y, keys, mask]
    inputs_optional: [mask]
    outputs: [sum, order]
    input_dims: {x: {min: =2, max: =4}, y: {min: =2, max: =4}, keys: 1, mask: 1}
    max_elements: 1000000000000
    supported_input_types:
      single: {x: float32, y: float32, keys: [int32, int64], mask: bool}
      brain: {x: bfloat16, y: bfloat16, keys: int32, mask: bool}
    supported_formats:
      x: {float32: [linear, HWC], bfloat16: [linear, HWC8]}

    attributes: [steps, mode, level, alpha, gain]
    attributes_required: [steps]
    attribute_types: {steps: int32, mode: char, level: int32, alpha: bfloat16, gain: [float32, bfloat16]}
    attribute_length: {steps: 2, level: 1, alpha: 1}
    attribute_dims: {gain: 1}
    attribute_options: {steps: {min: =1, max: =64}, mode: [low, high], level: [0, 1, 5], alpha: {min: "0", max: =2}}
    attribute_defaults: {mode: low, level: 0}
    weights: [gain]

    input_dim_constraints:
      - shape(y) == shape(x)
      - all(x[axis] >= steps[axis] for axis in range(2))
      - not present(mask) or mask_0 == keys_0
      - not present(gain) or size(gain) == x_1

    output_dims: {sum: "*shape(x)", order: "keys_0, x_1 // steps_1"}
    output_types: {sum: like x, order: int64}
    test_values:
      keys: {min: 0, max: x_0 - 1}
