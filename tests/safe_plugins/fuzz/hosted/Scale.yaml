name: Scale
extensions: 1
versions:
  v3: &contract
    inputs: [x]
    outputs: [y]
    input_dims: {x: 2}
    input_dim_range:
      x: {min: "=0, =1", max: "=100000, =64"}
    supported_input_types:
      any: {x: float32}
    supported_formats:
      x: {float32: [linear]}
    attributes: [gain, bias]
    attributes_required: [gain, bias]
    attribute_types: {gain: int32, bias: int32}
    attribute_length: {gain: 1, bias: 1}
    attribute_options:
      gain: {min: "=1", max: "=9"}
      bias: {min: "=0", max: "=9"}
    output_dims: {y: "x_0, x_1"}
    output_types: {y: like x}
  safe: *contract
  dynamic: *contract
  io: *contract
  ext: *contract
