name: Subsample
interface: IPluginV3
extensions: 1
description: Keeps every stride-th row and column, starting with the first.
versions:
  "1":
    inputs: [x]
    outputs: [y]
    input_dims: {x: 4}
    supported_input_types:
      floats: {x: [float32, float16]}

    attributes: [stride]
    attributes_required: [stride]
    attribute_types: {stride: int32}
    attribute_length: {stride: 1}
    attribute_options: {stride: {min: "=1", max: "=16"}}

    output_dims:
      y: x_0, x_1, ceil_div(x_2, stride), ceil_div(x_3, stride)
    output_types: {y: like x}
