# yaml-language-server: $schema=PluginConfig.schema.json
name: CustomSkipLayerNormPluginDynamic
interface: IPluginV3
extensions: 1
namespaces: ["", safe_plugins]
description: >-
  Layer normalisation of input + skip + bias, over rows of E values. A large mean costs no
  accuracy, and a constant row gives beta.
versions:
  "6": &version6
    description: Takes any rank whose last dimension, ignoring trailing ones, is E.
    inputs: [input, skip]
    outputs: [output]
    descriptions: &descriptions
      input: Rows of E values.
      skip: The residual, with the shape, type and format of input.
      output: The normalised rows.
      type_id: The type of the inputs. 0 is float32, 1 is float16, 2 is int8, and 7 is bfloat16.
      beta: E offsets, of any shape.
      gamma: E gains, of any shape.
      bias: E values that are added before normalising.
      epsilon: Added to the variance.
      input_scale: The value of one step of an int8 input.
      skip_scale: The value of one step of an int8 skip.
      output_scale: The value of one step of an int8 output.

    input_dims:
      input: {min: "=1", max: "=8"}
      skip: {min: "=1", max: "=8"}
    max_extent: 2147483647 # 2^31 - 1
    max_elements: 281474976710656 # 2^48
    supported_input_types:
      single: {input: float32, skip: float32}
      half: {input: float16, skip: float16}
      brain: {input: bfloat16, skip: bfloat16}
      quantised: {input: int8, skip: int8}
    supported_formats:
      input: {int8: [linear, CHW4, CHW32]}
      skip: {int8: [linear, CHW4, CHW32]}

    attributes: [type_id, gamma, beta, bias, epsilon, input_scale, skip_scale, output_scale]
    attributes_required: [type_id, gamma, beta]
    weights: [gamma, beta, bias]
    attribute_types: &types
      type_id: int32
      beta: [float32, float16, bfloat16]
      gamma: [float32, float16, bfloat16]
      bias: [float32, float16, bfloat16]
      epsilon: float32
      input_scale: float32
      skip_scale: float32
      output_scale: float32
    attribute_length: &lengths
      type_id: 1
      beta: -1
      gamma: -1
      bias: -1
      epsilon: 1
      input_scale: 1
      skip_scale: 1
      output_scale: 1
    attribute_options: &options
      type_id: [0, 1, 2, 7]
      epsilon: {min: "=0", max: "=pinf"}
      input_scale: &scale {min: "=9.094947017729282e-13", max: "=1099511627776.0"} # 2^±40
      skip_scale: *scale
      output_scale: *scale
    attribute_defaults:
      epsilon: 1.0e-12

    definitions:
      E: size(gamma)
      scales: present(input_scale) + present(skip_scale) + present(output_scale)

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
      - rule: scales == (3 if type_id == 2 else 0)
        message: The three scales are needed for int8, and only for int8.
        fix: Give input_scale, skip_scale and output_scale exactly when type_id is 2.
    input_dim_constraints:
      - &type_id
        rule: type_id == type_code(input)
        message: type_id is not the type of the input.
        fix: Set type_id to 0 for float32, 1 for float16, 2 for int8 or 7 for bfloat16.
      - &same_shape
        rule: shape(skip) == shape(input)
        message: The input and the skip have different shapes.
        fix: Expand the smaller one first. Nothing is broadcast.
      - &same_format
        rule: format(skip) == format(input)
        message: The input and the skip have different formats.
        fix: Convert skip to the format of input.
      - rule: >-
          any(input[-1 - ones] == E and all(input[-1 - i] == 1 for i in range(ones))
          for ones in range(rank(input)))
        message: The rows of the input are not as long as the weights.
        fix: Make E the last dimension of the input, apart from trailing ones.
      - rule: >-
          format(input) == 'linear'
          or rank(input) >= 3 and (input[-3], input[-2], input[-1]) == (E, 1, 1)
        message: A vectorised format needs the rows on its channel axis.
        fix: Reshape the inputs to [..., E, 1, 1], or use the linear format.

    output_dims:
      output: "*shape(input)"
    output_types: {output: like input}

    test_values:
      input: &activations
        - {min: -2, max: 2}
        - {when: type_id == 2, min: -128, max: 127}
      skip: *activations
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
      int8:
        abs: 1
        rel: 0
        reason: A value near the middle of two steps may round to either.

  "5":
    <<: *version6
    description: Takes [S, B, E, 1, 1], and repeats E in ld.
    descriptions: {<<: *descriptions, ld: "The length of a row, E."}

    input_dims: {input: 5, skip: 5}
    input_dim_range:
      input: {min: "=0, =0, =1, =1, =1", max: "=pinf, =pinf, =pinf, =1, =1"}

    attributes: [type_id, ld, gamma, beta, bias, epsilon, input_scale, skip_scale, output_scale]
    attributes_required: [type_id, ld, gamma, beta]
    attribute_types: {<<: *types, ld: int32}
    attribute_length: {<<: *lengths, ld: 1}
    attribute_options: {<<: *options, ld: {min: "=1", max: "=pinf"}}

    input_dim_constraints:
      - *type_id
      - *same_shape
      - *same_format
      - rule: input_2 == E
        message: The rows of the input are not as long as the weights.
        fix: Reshape the inputs to [S, B, E, 1, 1].
      - rule: ld == E
        message: ld is not the length of the weights.
        fix: Set ld to the length of a row.
