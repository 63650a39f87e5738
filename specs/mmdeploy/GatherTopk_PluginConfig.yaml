# yaml-language-server: $schema=../PluginConfig.schema.json
name: GatherTopk
interface: IPluginV2DynamicExt
extensions: 1
domains: [mmdeploy, mmcv]
description: Picks rows of data along the last axis of indices. The axes before it are batch axes.
source:
  library: mmdeploy
  release: 1.3.1
  files:
    - csrc/mmdeploy/backend_ops/tensorrt/gather_topk/gather_topk.cpp
    - csrc/mmdeploy/backend_ops/tensorrt/gather_topk/gather_topk_kernel.cu
versions:
  "1":
    inputs: [data, indices]
    outputs: [y]
    descriptions:
      data: "[B..., A, C...]."
      indices: "[B..., K]. One that is out of range reads out of bounds."
      y: "[B..., K, C...]."

    input_dims: {data: {min: "=1", max: "=8"}, indices: {min: "=1", max: "=8"}}
    input_dim_range:
      data: {min: "=1", max: "=pinf"}
      indices: {min: "=1", max: "=pinf"}
    max_elements: 2147483647 # offsets are 32-bit
    supported_input_types:
      any: {data: [float32, int32, int64], indices: [int32, int64]}
    supported_formats: {}

    attributes: []

    definitions:
      axis: min(rank(indices), rank(data)) - 1
    input_dim_constraints:
      - rule: rank(indices) <= rank(data)
        message: The indices have more dimensions than the data.
        fix: Pass indices as the batch axes of data, followed by K.
        unchecked: true
      - rule: all(indices[i] == data[i] for i in range(axis))
        message: The data and the indices have different batch axes.
        fix: Expand the indices to the batch of the data. Nothing is broadcast.
        unchecked: true
      - rule: all(0 <= value(indices, i) < data[axis] for i in range(min(size(indices), 64)))
        message: An index is out of range, so the kernel reads out of bounds.
        fix: Count the rows from 0. Negative indices do not wrap.
        unchecked: true

    output_dims:
      y: "*(indices[i] if i <= axis else data[i] for i in range(rank(data)))"
    output_types: {y: like data}
