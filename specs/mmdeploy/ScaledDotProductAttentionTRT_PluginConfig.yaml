# yaml-language-server: $schema=../PluginConfig.schema.json
name: ScaledDotProductAttentionTRT
interface: IPluginV2DynamicExt
extensions: 1
domains: [mmdeploy, mmcv]
description: softmax(query key' / sqrt(E) + mask) value. It needs TensorRT's cuBLAS and cuDNN handles.
source:
  library: mmdeploy
  release: 1.3.1
  files:
    - csrc/mmdeploy/backend_ops/tensorrt/scaled_dot_product_attention/scaled_dot_product_attention.cpp
    - csrc/mmdeploy/backend_ops/tensorrt/scaled_dot_product_attention/scaled_dot_product_attention_kernel.cu
versions:
  "1":
    inputs: [query, key, value, mask]
    inputs_optional: [mask]
    outputs: [output, attention]
    descriptions:
      query: "[B, T, E], with the heads folded into B."
      key: "[B, S, E]."
      value: "[B, S, E]."
      mask: "Added to the scores: [T, S] or [B, T, S]. An extent of 1 is broadcast."
      output: "[B, T, E]."
      attention: The softmax, [B, T, S].

    input_dims: {query: 3, key: 3, value: 3, mask: {min: "=2", max: "=3"}}
    input_dim_range:
      query: {min: "=1, =1, =1", max: "=pinf, =pinf, =pinf"}
      key: {min: "=1, =1, =1", max: "=pinf, =pinf, =pinf"}
    max_elements: 2147483647 # offsets are 32-bit
    supported_input_types:
      single: {query: float32, key: float32, value: float32, mask: float32}
    supported_formats: {}

    attributes: []

    input_dim_constraints:
      - rule: key_0 == query_0
        message: The queries and the keys have different batch sizes.
        fix: Give both the same first dimension.
        unchecked: true
      - rule: key_2 == query_2
        message: The queries and the keys have different lengths.
        fix: Give both the same last dimension.
        unchecked: true
      - rule: shape(value) == shape(key)
        message: The keys and the values have different shapes.
        fix: Pass both as [B, S, E].
        unchecked: true
      - rule: >-
          not present(mask) or mask[-1] in (1, key_1) and mask[-2] in (1, query_1) and (rank(mask)
          == 2 or mask_0 in (1, query_0))
        message: The mask does not fit the scores, and would be left out.
        fix: Pass it as [T, S] or [B, T, S].
        unchecked: true

    output_dims:
      output: "*shape(query)"
      attention: query_0, query_1, key_1
    output_types: {output: float32, attention: float32}
