# yaml-language-server: $schema=../PluginConfig.schema.json
name: ScatterND
interface: IPluginV2DynamicExt
extensions: 1
description: ONNX's ScatterND without a reduction. The ONNX parser uses TensorRT's own layer instead.
source:
  library: TensorRT
  release: "11.1"
  files: [plugin/scatterPlugin/scatterPlugin.cpp, plugin/scatterPlugin/scatterLayer.cu]
  fuzzed: true
releases: {added: "8.0"}
versions:
  "1":
    inputs: [data, indices, updates]
    outputs: [output]
    descriptions:
      data: The tensor that is copied.
      indices: >-
        [..., k]: the first k coordinates of each slice. One that is out of range writes out of
        bounds.
      updates: A slice of data for each row of indices.
      output: data, with the slices replaced.

    input_dims:
      {data: {min: "=1", max: "=8"}, indices: {min: "=1", max: "=8"}, updates: {min: "=0", max: "=8"}}
    input_dim_range:
      data: {min: "=1", max: "=pinf"}
      indices: {min: "=1", max: "=pinf"}
    max_elements: 2147483647 # offsets are 32-bit
    supported_input_types:
      single: {data: float32, indices: int32, updates: float32}
      whole: {data: int32, indices: int32, updates: int32}
    supported_formats: {}

    attributes: []

    definitions:
      rows: rank(indices) - 1
      fits: rank(updates) == rows + rank(data) - indices[-1]
    input_dim_constraints:
      - rule: indices[-1] <= rank(data)
        message: An index has more coordinates than the data has axes.
        fix: Make the last dimension of indices at most the rank of data.
      - rule: >-
          indices[-1] > rank(data) or fits and all(updates[i] == (indices[i] if i < rows else data[i
          - rank(updates)]) for i in range(rank(updates)))
        message: The updates are not one slice for each index.
        fix: >-
          Give them the shape of indices without its last axis, followed by the axes of data that
          are not indexed.
        unchecked: true
      - rule: >-
          indices[-1] > rank(data) or all(0 <= value(indices, i) < data[i % indices[-1]] for i in
          range(min(size(indices), 64)))
        message: An index is out of range, so the kernel writes out of bounds.
        fix: Count from 0. Negative indices do not wrap.
        unchecked: true

    output_dims:
      output: "*shape(data)"
    output_types: {output: like data}

    warnings:
      - kind: allocates
        message: enqueue allocates host memory.
        fix: Use ONNX's ScatterND.
      - kind: waits
        message: enqueue makes two blocking copies, outside its stream.
        fix: Use ONNX's ScatterND.
      - kind: wrong-result
        when: rank(data) > 2
        message: Above rank 2, the kernel writes its offsets beyond the workspace.
        fix: Use ONNX's ScatterND.
    known_faults:
      - finding: allocation-in-enqueue
        message: Allocates host memory in enqueue.
      - finding: blocking-copy
        message: Copies with cudaMemcpy in enqueue.
      - finding: wrongly-accepted
        breaks: [input-rank, input-type, dimension-range, tensor-size]
        message: Can accept a wrong rank, input type, extent or tensor size.
      - finding: crash
        breaks: [input-count, input-rank, constraint]
        message: >-
          Can end the process, instead of refusing, on a wrong number of inputs, rank or relation
          between its arguments.
