# yaml-language-server: $schema=PluginConfig.schema.json
name: SkipRMSNorm
interface: IPluginV3
extensions: 1
namespaces: ["", safe_plugins]
description: RMS normalisation of input + skip + bias, over rows of E values.
versions:
  "1":
    description: Takes any rank whose last dimension, ignoring trailing ones, is E.
    inputs: [input, skip]
    outputs: [output]
    descriptions:
      input: Rows of E values.
      skip: The residual, with the shape and type of input.
      output: The normalised rows.
      gamma: E gains, of any shape.
      bias: E values that are added before normalising.
      epsilon: Added to the mean square.

    input_dims:
      input: {min: "=1", max: "=8"}
      skip: {min: "=1", max: "=8"}
    max_extent: 2147483647 # 2^31 - 1
    max_elements: 281474976710656 # 2^48
    supported_input_types:
      single: {input: float32, skip: float32}
      half: {input: float16, skip: float16}
      brain: {input: bfloat16, skip: bfloat16}
    supported_formats: {}

    attributes: [gamma, bias, epsilon]
    attributes_required: [gamma, epsilon]
    weights: [gamma, bias]
    attribute_types:
      gamma: [float32, float16, bfloat16]
      bias: [float32, float16, bfloat16]
      epsilon: float32
    attribute_length: {gamma: -1, bias: -1, epsilon: 1}
    attribute_options:
      epsilon: {min: "=0", max: "=pinf"}

    definitions:
      E: size(gamma)

    attribute_constraints:
      - rule: E >= 1
        message: The rows are empty.
        fix: Give gamma one value for each element of a row.
      - rule: not present(bias) or size(bias) == E
        message: The weights have different lengths.
        fix: Give gamma and bias one value for each element of a row.
      - rule: not present(bias) or dtype(bias) == dtype(gamma)
        message: The weights have different types.
        fix: Cast gamma and bias to one type.
    input_dim_constraints:
      - rule: shape(skip) == shape(input)
        message: The input and the skip have different shapes.
        fix: Expand the smaller one first. Nothing is broadcast.
      - rule: >-
          any(input[-1 - ones] == E and all(input[-1 - i] == 1 for i in range(ones))
          for ones in range(rank(input)))
        message: The rows of the input are not as long as the weights.
        fix: Make E the last dimension of the input, apart from trailing ones.

    output_dims:
      output: "*shape(input)"
    output_types: {output: like input}

    test_values:
      input: {min: -2, max: 2}
      skip: {min: -2, max: 2}
      gamma: {min: 0.5, max: 1.5}
      bias: {min: -0.5, max: 0.5}
    tolerances:
      float32:
        abs: 1.0e-5
        rel: 1.0e-5
        reason: The mean square is a float32 sum, except in rows that need float64.
      float16:
        abs: 1.0e-5
        rel: 5.0e-4
        reason: The absolute part is float32's. That result is then rounded by at most 2^-11 of itself.
      bfloat16:
        abs: 1.0e-5
        rel: 4.0e-3
        reason: The absolute part is float32's. That result is then rounded by at most 2^-8 of itself.
