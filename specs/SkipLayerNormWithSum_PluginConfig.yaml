# yaml-language-server: $schema=PluginConfig.schema.json
name: SkipLayerNormWithSum
interface: IPluginV3
extensions: 1
namespaces: ["", safe_plugins]
description: Layer normalisation of input + skip + bias, over rows of E values, and that sum.
versions:
  "1":
    description: Takes any rank whose last dimension, ignoring trailing ones, is E.
    inputs: [input, skip]
    outputs: [output, sum]
    descriptions:
      input: Rows of E values.
      skip: The residual, with the shape and type of input.
      output: The normalised rows.
      sum: input + skip + bias, for the next residual add.
      gamma: E gains, of any shape.
      beta: E offsets, of any shape.
      bias: E values that are added before normalising.
      epsilon: Added to the variance.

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

    attributes: [gamma, beta, bias, epsilon]
    attributes_required: [gamma, beta, epsilon]
    weights: [gamma, beta, bias]
    attribute_types:
      gamma: [float32, float16, bfloat16]
      beta: [float32, float16, bfloat16]
      bias: [float32, float16, bfloat16]
      epsilon: float32
    attribute_length: {gamma: -1, beta: -1, bias: -1, epsilon: 1}
    attribute_options:
      epsilon: {min: "=0", max: "=pinf"}

    definitions:
      E: size(gamma)

    attribute_constraints:
      - rule: E >= 1
        message: The rows are empty.
        fix: Give gamma one value for each element of a row.
      - rule: size(beta) == E and (not present(bias) or size(bias) == E)
        message: The weights have different lengths.
        fix: Give gamma, beta and bias one value for each element of a row.
      - rule: dtype(beta) == dtype(gamma) and (not present(bias) or dtype(bias) == dtype(gamma))
        message: The weights have different types.
        fix: Cast gamma, beta and bias to one type.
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
      sum: "*shape(input)"
    output_types: {output: like input, sum: like input}

    test_values:
      input: {min: -2, max: 2}
      skip: {min: -2, max: 2}
      gamma: {min: 0.5, max: 1.5}
      beta: {min: -0.5, max: 0.5}
      bias: {min: -0.5, max: 0.5}
    tolerances:
      float32:
        abs: 1.0e-5
        rel: 1.0e-5
        reason: The mean and the centred variance are float32 sums, except in rows that need float64.
      float16:
        abs: 1.0e-5
        rel: 5.0e-4
        reason: The absolute part is float32's. That result is then rounded by at most 2^-11 of itself.
      bfloat16:
        abs: 1.0e-5
        rel: 4.0e-3
        reason: The absolute part is float32's. That result is then rounded by at most 2^-8 of itself.
