# yaml-language-server: $schema=../PluginConfig.schema.json
name: ModulatedDeformConv2d
extensions: 1
description: A convolution whose taps are moved by offsets and scaled by a mask. It needs cuBLAS.
source: {library: TensorRT, release: "11.1"}
versions:
  "1": &version1
    interface: IPluginV2DynamicExt
    source:
      files:
        - plugin/modulatedDeformConvPlugin/modulatedDeformConvPluginLegacy.cpp
        - plugin/modulatedDeformConvPlugin/modulatedDeformConvPluginKernel.cu
      fuzzed: true
    releases: {added: "8.6", deprecated: "10.11", replacement: Use version 2.}
    inputs: [x, offset, mask, weight, bias]
    inputs_optional: [bias]
    outputs: [y]
    descriptions:
      x: Feature maps, [N, C, H, W].
      offset: (dy, dx) for each group and tap, [N, 2 * G * kH * kW, H', W'].
      mask: A factor for each group and tap, [N, G * kH * kW, H', W'].
      weight: "[O, C / group, kH, kW]."
      bias: O values.
      y: "[N, O, H', W']."
      stride: (width, height).
      padding: (width, height), on both sides.
      dilation: (width, height).
      group: Groups of the convolution.
      deformable_group: G, the groups of channels that share offsets.

    input_dims: {x: 4, offset: 4, mask: 4, weight: 4, bias: {min: "=1", max: "=4"}}
    input_dim_range:
      x: {min: "=1, =1, =1, =1", max: "=pinf, =pinf, =pinf, =pinf"}
      offset: {min: "=1, =1, =1, =1", max: "=pinf, =pinf, =pinf, =pinf"}
      weight: {min: "=1, =1, =1, =1", max: "=pinf, =pinf, =pinf, =pinf"}
    max_elements: 2147483647 # offsets are 32-bit
    supported_input_types:
      single: {x: float32, offset: float32, mask: float32, weight: float32, bias: float32}
      half: {x: float16, offset: float16, mask: float16, weight: float16, bias: float16}
    supported_formats: {}

    attributes: [stride, padding, dilation, group, deformable_group]
    attributes_required: [stride, padding, dilation, group, deformable_group]
    attribute_types:
      {stride: int32, padding: int32, dilation: int32, group: int32, deformable_group: int32}
    attribute_length: {stride: 2, padding: 2, dilation: 2, group: 1, deformable_group: 1}
    attribute_options:
      stride: {min: "=1", max: "=pinf"}
      padding: {min: "=0", max: "=pinf"}
      dilation: {min: "=1", max: "=pinf"}
      group: {min: "=1", max: "=pinf"}
      deformable_group: {min: "=1", max: "=pinf"}

    definitions:
      taps: weight_2 * weight_3
      room(axis): x[2 + axis] + 2 * padding[1 - axis] - dilation[1 - axis] * (weight[2 + axis] - 1) - 1
      windows(axis): room(axis) // stride[1 - axis] + 1
    input_dim_constraints:
      - rule: x_1 == weight_1 * group and weight_0 MULTIPLE_OF group
        message: The weight does not fit the channels and groups.
        fix: Pass weight as [O, C / group, kH, kW], where group divides O.
        unchecked: true
      - rule: x_1 MULTIPLE_OF deformable_group
        message: The channels do not divide among the offset groups.
        fix: Set deformable_group to a divisor of the number of channels.
        unchecked: true
      - rule: offset_0 == x_0
        message: The input and the offsets have different batch sizes.
        fix: Give both the same first dimension.
        unchecked: true
      - rule: offset_1 == 2 * deformable_group * taps
        message: The offsets have the wrong number of channels.
        fix: Give them 2 * deformable_group * kH * kW.
        unchecked: true
      - rule: all(room(axis) >= 0 and offset[2 + axis] == windows(axis) for axis in range(2))
        message: The offsets do not have the height and width of the convolution's result.
        fix: >-
          Compute them with the same kernel, stride, padding and dilation. The plugin reads each
          pair as (width, height).
        unchecked: true
      - rule: shape(mask) == (offset_0, offset_1 // 2, offset_2, offset_3)
        message: The mask does not match the offsets.
        fix: Give it their shape, with half as many channels.
        unchecked: true
      - rule: not present(bias) or size(bias) == weight_0
        message: The bias does not have one value for each output channel.
        fix: Pass bias as [O].
        unchecked: true
      - rule: x_1 * taps * offset_2 * offset_3 * (4 if dtype(x) == 'float32' else 2) <= 2147483647
        message: The size of the workspace overflows 32 bits.
        fix: Use a smaller map, or fewer channels.
        unchecked: true

    output_dims:
      y: x_0, weight_0, offset_2, offset_3
    output_types: {y: like x}

    warnings:
      - kind: wrong-result
        when: stride_0 != stride_1 or padding_0 != padding_1 or dilation_0 != dilation_1
        message: >-
          The plugin reads stride, padding and dilation as (width, height), while PyTorch and ONNX
          write (height, width).
        fix: Make sure that each pair has the width first.
      - kind: allocates
        message: The first enqueue in a process opens cuBLAS, and allocates host memory.
        fix: Run the engine once during start-up.
    known_faults:
      - finding: allocation-in-enqueue
        message: Opens cuBLAS in its first enqueue.
      - finding: wrongly-accepted
        breaks: [input-rank, tensor-size, attribute-shape]
        message: Can accept a wrong rank, tensor size or field length.

  "2":
    <<: *version1
    interface: IPluginV3
    source:
      files:
        - plugin/modulatedDeformConvPlugin/modulatedDeformConvPlugin.cpp
        - plugin/modulatedDeformConvPlugin/modulatedDeformConvPluginKernel.cu
      fuzzed: true
    releases: {added: "10.11"}

    input_dim_constraints:
      - rule: x_1 == weight_1 * group and weight_0 MULTIPLE_OF group
        message: The weight does not fit the channels and groups.
        fix: Pass weight as [O, C / group, kH, kW], where group divides O.
        unchecked: true
      - rule: x_1 MULTIPLE_OF deformable_group
        message: The channels do not divide among the offset groups.
        fix: Set deformable_group to a divisor of the number of channels.
        unchecked: true
      - rule: offset_0 == x_0
        message: The input and the offsets have different batch sizes.
        fix: Give both the same first dimension.
        unchecked: true
      - rule: offset_1 == 2 * deformable_group * taps
        message: The offsets have the wrong number of channels.
        fix: Give them 2 * deformable_group * kH * kW.
        unchecked: true
      - rule: all(room(axis) >= 0 and offset[2 + axis] == windows(axis) for axis in range(2))
        message: The offsets do not have the height and width of the convolution's result.
        fix: >-
          Compute them with the same kernel, stride, padding and dilation. The plugin reads each
          pair as (width, height).
        unchecked: true
      - rule: shape(mask) == (offset_0, offset_1 // 2, offset_2, offset_3)
        message: The mask does not match the offsets.
        fix: Give it their shape, with half as many channels.
        unchecked: true
      - rule: not present(bias) or size(bias) == weight_0
        message: The bias does not have one value for each output channel.
        fix: Pass bias as [O].
        unchecked: true
      - rule: x_1 * taps * offset_2 * offset_3 <= 2147483647
        message: The offsets into the workspace overflow 32 bits.
        fix: Use a smaller map, or fewer channels.
        unchecked: true

    warnings:
      - kind: wrong-result
        when: stride_0 != stride_1 or padding_0 != padding_1 or dilation_0 != dilation_1
        message: >-
          The plugin reads stride, padding and dilation as (width, height), while PyTorch and ONNX
          write (height, width).
        fix: Make sure that each pair has the width first.
      - kind: allocates
        message: The first enqueue in a process opens cuBLAS, and allocates host memory.
        fix: Run the engine once during start-up.
      - kind: wrong-result
        when: dynamic(x, 1) or dynamic(offset, 2) or dynamic(offset, 3)
        message: >-
          The workspace is sized with -1 for each dynamic dimension, and the kernel writes beyond
          it.
        fix: Fix the channels, height and width, or use version 1.
    known_faults:
      - finding: allocation-in-enqueue
        message: Opens cuBLAS in its first enqueue.
      - finding: wrongly-accepted
        breaks: [input-rank, tensor-size]
        message: Can accept a wrong rank or tensor size.
