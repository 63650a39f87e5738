# yaml-language-server: $schema=../PluginConfig.schema.json
name: CustomSkipLayerNormPluginDynamic
extensions: 1
description: Layer normalisation of input + skip, over rows of E values. There is no field for epsilon.
source: {library: TensorRT, release: "11.1"}
versions:
  "1": &version1
    interface: IPluginV2DynamicExt
    description: Takes [S, B, E, 1, 1].
    source:
      files:
        - plugin/skipLayerNormPlugin/skipLayerNormPluginLegacy.cpp
        - plugin/skipLayerNormPlugin/skipLayerNormKernel.cu
      fuzzed: true
    releases: {added: "7.0", deprecated: "10.4", replacement: Use version 5.}
    inputs: [input, skip]
    outputs: [output]
    descriptions:
      input: "[S, B, E, 1, 1]."
      skip: The residual, with the shape of input.
      output: The normalised rows.
      type_id: The type of the inputs. 0 is float32, 1 is float16, and 2 is int8.
      beta: E offsets.
      gamma: E gains.
      bias: E values that are added before normalising.
      ld: E. Only the choice of an int8 format reads it.

    input_dims: {input: 5, skip: 5}
    input_dim_range:
      input: {min: "=1, =1, =1, =1, =1", max: "=pinf, =pinf, =pinf, =1, =1"}
    max_elements: 2147483647 # offsets are 32-bit
    supported_input_types:
      single: {input: float32, skip: float32}
      half: {input: float16, skip: float16}
      quantised: {input: int8, skip: int8}
    supported_formats: {input: {int8: [CHW32]}, skip: {int8: [CHW32]}}

    attributes: [type_id, beta, gamma, bias, ld]
    attributes_required: [type_id, beta, gamma, ld]
    weights: [beta, gamma, bias]
    attribute_types:
      type_id: int32
      beta: [float32, float16]
      gamma: [float32, float16]
      bias: [float32, float16]
      ld: int32
    attribute_length: {type_id: 1, beta: -1, gamma: -1, bias: -1, ld: 1}
    attribute_options: {type_id: [0, 1, 2]}

    definitions:
      E: size(beta)
    attribute_constraints:
      - rule: E >= 1 and size(gamma) == E
        message: gamma and beta are empty, or have different lengths.
        fix: Give each one value for each element of a row.
        unchecked: true
      - rule: not present(bias) or size(bias) == E
        message: The bias is not as long as the other weights.
        fix: Give it one value for each element of a row.
        unchecked: true
      - rule: type_id != 2 or E in (768, 1024)
        message: There is no int8 kernel for rows of this length.
        fix: Use float16, or rows of 768 or 1,024.
      - rule: type_id != 2 or ld >= 32
        message: ld selects a format for rows that have no int8 kernel.
        fix: Set ld to the length of a row.
    input_dim_constraints:
      - rule: shape(skip) == shape(input)
        message: The input and the skip have different shapes.
        fix: Expand the smaller one first. Nothing is broadcast.
        unchecked: true
      - rule: type_id == type_code(input)
        message: type_id is not the type of the input.
        fix: Set type_id to 0 for float32, 1 for float16 or 2 for int8.
      - rule: input_2 == E
        message: The rows of the input are not as long as the weights.
        fix: Reshape the inputs to [S, B, E, 1, 1].
        unchecked: true

    output_dims:
      output: "*shape(input)"
    output_types: {output: like input}

    warnings:
      - kind: wrong-result
        when: type_id == 1
        message: >-
          The variance is a float16 mean square less the squared mean. It is lost under a large
          mean, and overflows for values near 256.
        fix: Keep the node in float32, or use the norm of safe_plugins.
    known_faults:
      - finding: field-differs
        message: Declares its fields without their types.
      - finding: wrongly-accepted
        breaks: [input-rank, tensor-size, attribute-type, attribute-shape]
        message: Can accept a wrong rank, tensor size, field type or field length.
      - finding: crash
        breaks: [tensor-size, attribute-type]
        message: Can end the process, instead of refusing, on a wrong tensor size or field type.

  "2": &version2
    <<: *version1
    description: Takes any shape that divides into rows.
    releases: {added: "7.2", deprecated: "10.4", replacement: Use version 6.}
    descriptions:
      input: Rows of E values, one after another.
      skip: The residual, with the shape of input.
      output: The normalised rows.
      type_id: The type of the inputs. 0 is float32, 1 is float16, and 2 is int8.
      beta: E offsets.
      gamma: E gains.
      bias: E values that are added before normalising.

    input_dims: {input: {min: "=1", max: "=8"}, skip: {min: "=1", max: "=8"}}
    input_dim_range:
      input: {min: "=1", max: "=pinf"}

    attributes: [type_id, beta, gamma, bias]
    attributes_required: [type_id, beta, gamma]
    attributes_ignored: [ld]
    attribute_types:
      {type_id: int32, beta: [float32, float16], gamma: [float32, float16], bias: [float32, float16]}
    attribute_length: {type_id: 1, beta: -1, gamma: -1, bias: -1}

    definitions:
      E: size(beta)
      back(i): input[-1 - i] if i < rank(input) else 1
      last_three: back(0) * back(1) * back(2)
    attribute_constraints:
      - rule: E >= 1 and size(gamma) == E
        message: gamma and beta are empty, or have different lengths.
        fix: Give each one value for each element of a row.
      - rule: not present(bias) or size(bias) == E
        message: The bias is not as long as the other weights.
        fix: Give it one value for each element of a row.
        unchecked: true
      - rule: type_id != 2 or E in (768, 1024)
        message: There is no int8 kernel for rows of this length.
        fix: Use float16, or rows of 768 or 1,024.
    input_dim_constraints:
      - rule: shape(skip) == shape(input)
        message: The input and the skip have different shapes.
        fix: Expand the smaller one first. Nothing is broadcast.
        unchecked: true
      - rule: type_id == type_code(input)
        message: type_id is not the type of the input.
        fix: Set type_id to 0 for float32, 1 for float16 or 2 for int8.
      - rule: size(input) MULTIPLE_OF E
        message: The input does not divide into rows as long as the weights.
        fix: Make E the last dimension of the input.
      - rule: type_id != 2 or (back(2), back(1), back(0)) == (E, 1, 1)
        message: int8 rows must lie on the channel axis.
        fix: Reshape the inputs to [..., E, 1, 1].
        unchecked: true

    warnings:
      - kind: wrong-result
        when: type_id == 1
        message: >-
          The variance is a float16 mean square less the squared mean. It is lost under a large
          mean, and overflows for values near 256.
        fix: Keep the node in float32, or use the norm of safe_plugins.
      - kind: wrong-result
        when: >-
          rank(input) > 1 and E not in (back(0), back(0) * back(1), last_three, last_three *
          back(3), size(input))
        message: >-
          The last dimensions of the input do not make E values, so the plugin's rows cut across
          them.
        fix: Make E the last dimension of the input.
    known_faults:
      - finding: field-differs
        message: Declares its fields without their types.
      - finding: wrongly-accepted
        breaks: [input-rank, tensor-size, attribute-type]
        message: Can accept a wrong rank, tensor size or field type.
      - finding: crash
        breaks: [input-count, dimension-range, tensor-size, attribute-type]
        message: >-
          Can end the process, instead of refusing, on a wrong number of inputs, extent, tensor size
          or field type.

  "3": &version3
    interface: IPluginV2DynamicExt
    description: Takes interleaved int8.
    source:
      files:
        - plugin/skipLayerNormPlugin/skipLayerNormInt8InterleavedPluginLegacy.cpp
        - plugin/skipLayerNormPlugin/skipLayerNormInt8InterleavedKernelHFace.cu
      fuzzed: true
    releases: {added: "7.2", deprecated: "10.4", replacement: Use version 7.}
    inputs: [input, skip]
    outputs: [output]
    descriptions:
      input: "[1, E, T, 1], for T tokens."
      skip: The residual, with the shape of input.
      output: The normalised rows.
      beta: E offsets.
      gamma: E gains.

    input_dims: {input: 4, skip: 4}
    input_dim_range:
      input: {min: "=1, =1, =1, =1", max: "=1, =pinf, =pinf, =1"}
    max_elements: 2147483647 # offsets are 32-bit
    supported_input_types:
      quantised: {input: int8, skip: int8}
    supported_formats: {input: {int8: [CHW32]}, skip: {int8: [CHW32]}}

    attributes: [beta, gamma]
    attributes_required: [beta, gamma]
    weights: [beta, gamma]
    attribute_types: {beta: [float32, float16], gamma: [float32, float16]}
    attribute_length: {beta: -1, gamma: -1}

    definitions:
      E: size(beta)
    attribute_constraints:
      - rule: E >= 1 and size(gamma) == E
        message: gamma and beta are empty, or have different lengths.
        fix: Give each one value for each element of a row.
    input_dim_constraints:
      - rule: shape(skip) == shape(input)
        message: The input and the skip have different shapes.
        fix: Expand the smaller one first. Nothing is broadcast.
      - rule: input_1 == E
        message: The rows of the input are not as long as the weights.
        fix: Reshape the inputs to [1, E, T, 1].
        unchecked: true
      - rule: input_1 in (768, 1024)
        message: There is no kernel for rows of this length.
        fix: Use rows of 768 or 1,024, or version 6 in float16.

    output_dims:
      output: "*shape(input)"
    output_types: {output: like input}

    known_faults:
      - finding: field-differs
        message: Declares its fields without their types.
      - finding: wrongly-accepted
        breaks: [tensor-size]
        message: Can accept a wrong tensor size.
      - finding: crash
        breaks: [attribute-type]
        message: Can end the process, instead of refusing, on a wrong field type.

  "4": &version4
    <<: *version3
    description: Takes interleaved int8, and also gives the sum.
    source:
      files:
        - plugin/skipLayerNormPlugin/skipLayerNormInt8InterleavedPluginLegacy.cpp
        - plugin/skipLayerNormPlugin/skipLayerNormInt8InterleavedKernelMTron.cu
      fuzzed: true
    releases: {added: "8.0", deprecated: "10.4", replacement: Use version 8.}
    outputs: [output, total]
    descriptions:
      input: "[1, E, T, 1], for T tokens."
      skip: The residual, with the shape of input.
      output: The normalised rows.
      total: input + skip, before it is normalised.
      beta: E offsets.
      gamma: E gains.

    input_dim_constraints:
      - rule: shape(skip) == shape(input)
        message: The input and the skip have different shapes.
        fix: Expand the smaller one first. Nothing is broadcast.
      - rule: input_1 == E
        message: The rows of the input are not as long as the weights.
        fix: Reshape the inputs to [1, E, T, 1].
        unchecked: true
      - rule: input_1 in (768, 1024) or input_1 in (1536, 2048, 3072, 4096) and input_2 < 4096
        message: There is no kernel for rows of this length.
        fix: Use rows of 768 or 1,024. Under 4,096 tokens, 1,536, 2,048, 3,072 and 4,096 also work.

    output_dims:
      output: "*shape(input)"
      total: "*shape(input)"
    output_types: {output: like input, total: like input}

  "5":
    <<: *version1
    interface: IPluginV3
    source:
      files:
        - plugin/skipLayerNormPlugin/skipLayerNormPlugin.cpp
        - plugin/skipLayerNormPlugin/skipLayerNormKernel.cu
      fuzzed: true
    releases: {added: "10.4"}

    input_dim_constraints:
      - rule: shape(skip) == shape(input)
        message: The input and the skip have different shapes.
        fix: Expand the smaller one first. Nothing is broadcast.
      - rule: type_id == type_code(input)
        message: type_id is not the type of the input.
        fix: Set type_id to 0 for float32, 1 for float16 or 2 for int8.
      - rule: input_2 == E
        message: The rows of the input are not as long as the weights.
        fix: Reshape the inputs to [S, B, E, 1, 1].
        unchecked: true

    known_faults:
      - finding: field-differs
        message: Declares its fields without their types.
      - finding: wrongly-accepted
        breaks: [tensor-size, attribute-type, attribute-shape]
        message: Can accept a wrong tensor size, field type or field length.
      - finding: crash
        breaks: [attribute-type]
        message: Can end the process, instead of refusing, on a wrong field type.

  "6":
    <<: *version2
    interface: IPluginV3
    source:
      files:
        - plugin/skipLayerNormPlugin/skipLayerNormPlugin.cpp
        - plugin/skipLayerNormPlugin/skipLayerNormKernel.cu
      fuzzed: true
    releases: {added: "10.4"}

    input_dim_constraints:
      - rule: shape(skip) == shape(input)
        message: The input and the skip have different shapes.
        fix: Expand the smaller one first. Nothing is broadcast.
      - rule: type_id == type_code(input)
        message: type_id is not the type of the input.
        fix: Set type_id to 0 for float32, 1 for float16 or 2 for int8.
      - rule: size(input) MULTIPLE_OF E
        message: The input does not divide into rows as long as the weights.
        fix: Make E the last dimension of the input.
      - rule: type_id != 2 or (back(2), back(1), back(0)) == (E, 1, 1)
        message: int8 rows must lie on the channel axis.
        fix: Reshape the inputs to [..., E, 1, 1].
        unchecked: true

    known_faults:
      - finding: field-differs
        message: Declares its fields without their types.
      - finding: wrongly-accepted
        breaks: [tensor-size, attribute-shape]
        message: Can accept a wrong tensor size or field length.
      - finding: crash
        breaks: [dimension-range, tensor-size, attribute-type]
        message: Can end the process, instead of refusing, on a wrong extent, tensor size or field type.

  "7":
    <<: *version3
    interface: IPluginV3
    source:
      files:
        - plugin/skipLayerNormPlugin/skipLayerNormInt8InterleavedPlugin.cpp
        - plugin/skipLayerNormPlugin/skipLayerNormInt8InterleavedKernelHFace.cu
      fuzzed: true
    releases: {added: "10.4"}

  "8":
    <<: *version4
    interface: IPluginV3
    source:
      files:
        - plugin/skipLayerNormPlugin/skipLayerNormInt8InterleavedPlugin.cpp
        - plugin/skipLayerNormPlugin/skipLayerNormInt8InterleavedKernelMTron.cu
      fuzzed: true
    releases: {added: "10.4"}
