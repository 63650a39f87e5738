# yaml-language-server: $schema=../PluginConfig.schema.json
name: VoxelGeneratorPlugin
interface: IPluginV2DynamicExt
extensions: 1
description: Gathers a point cloud into the pillars of PointPillars, and computes their features.
source:
  library: TensorRT
  release: "11.1"
  files:
    [plugin/voxelGeneratorPlugin/voxelGenerator.cpp, plugin/common/kernels/voxelGeneratorKernels.cu]
  fuzzed: true
releases: {added: "8.4", deprecated: "10.12"}
versions:
  "1":
    inputs: [points, counts]
    outputs: [features, coords, pillars]
    descriptions:
      points: "[B, N, 4 or 5], each beginning with (x, y, z)."
      counts: How many points of each cloud are real, [B].
      features: "[B, V, P, F]."
      coords: (0, 0, row, column) of each pillar.
      pillars: How many pillars of each cloud are filled.
      max_num_points_per_voxel: P.
      max_voxels: V.
      point_cloud_range: The least (x, y, z), and then the greatest.
      voxel_feature_num: >-
        F: the point's values, then its offsets from the pillar's mean and from its centre.
      voxel_size: A pillar's size along (x, y, z).

    input_dims: {points: 3, counts: {min: "=1", max: "=2"}}
    input_dim_range:
      points: {min: "=1, =1, =4", max: "=pinf, =pinf, =5"}
    max_elements: 2147483647 # offsets are 32-bit
    supported_input_types:
      single: {points: float32, counts: int32}
    supported_formats: {}

    attributes: [max_num_points_per_voxel, max_voxels, point_cloud_range, voxel_feature_num, voxel_size]
    attributes_required:
      [max_num_points_per_voxel, max_voxels, point_cloud_range, voxel_feature_num, voxel_size]
    attribute_types:
      max_num_points_per_voxel: int32
      max_voxels: int32
      point_cloud_range: float32
      voxel_feature_num: int32
      voxel_size: float32
    attribute_length:
      max_num_points_per_voxel: 1
      max_voxels: 1
      point_cloud_range: 6
      voxel_feature_num: 1
      voxel_size: 3
    attribute_options:
      max_num_points_per_voxel: {min: "=1", max: "=64"}
      max_voxels: {min: "=1", max: "=pinf"}
      voxel_feature_num: {min: "=1", max: "=11"}
      voxel_size: {min: "0", max: "=pinf"}

    definitions:
      cells(axis): >-
        floor((point_cloud_range[3 + axis] - point_cloud_range[axis]) / voxel_size[axis] + 0.5)
    attribute_constraints:
      - rule: >-
          all(point_cloud_range[3 + axis] >= point_cloud_range[axis] + voxel_size[axis] / 2 and
          cells(axis) >= 1 for axis in range(3))
        message: The range does not hold one pillar.
        fix: Put the three least coordinates first, and make each side at least voxel_size.
        unchecked: true
    input_dim_constraints:
      - rule: size(counts) == points_0
        message: There is not one count for each cloud.
        fix: Pass counts as [B].
        unchecked: true
      - rule: voxel_feature_num <= points_2 + 6
        message: There are more features than the kernel computes.
        fix: Use at most 10 for points of four values, and 11 for five.
        unchecked: true
      - rule: >-
          points_0 * points_2 * max_num_points_per_voxel * cells(0) * cells(1) * cells(2) <=
          2147483647
        message: The size of the workspace overflows 32 bits.
        fix: Use larger pillars, a smaller range or a smaller batch.
        unchecked: true

    output_dims:
      features: points_0, max_voxels, max_num_points_per_voxel, voxel_feature_num
      coords: points_0, max_voxels, 4
      pillars: points_0
    output_types: {features: float32, coords: int32, pillars: int32}

    warnings:
      - kind: not-repeatable
        message: >-
          Atomic counters order the pillars and their points, and choose the points that a full
          pillar keeps.
        fix: Do not compare results bit for bit.
      - kind: drops-candidates
        when: min(points_1, cells(0) * cells(1)) > max_voxels
        message: Pillars beyond max_voxels are dropped, and their coordinates are written out of bounds.
        fix: Make sure that no cloud fills more than max_voxels pillars.
      - kind: wrong-result
        when: points_0 * points_1 % 256 != 0
        message: The last block of threads reads a count, and then points, beyond the inputs.
        fix: Pad each cloud to a multiple of 256 points.
      - kind: wrong-result
        when: dynamic(points, 2)
        message: The workspace is sized for -1 values to a point.
        fix: Fix the last dimension of points.
      - kind: wrong-result
        when: voxel_feature_num == 11
        message: The eleventh feature is written to the wrong place.
        fix: Use ten features.
      - kind: wrong-result
        when: points_0 > 1 and (points_2 == 5 or cells(2) > 1)
        message: >-
          With five values to a point, or several pillars along z, later clouds are read at the
          wrong offset.
        fix: Use a batch of 1.
    known_faults:
      - finding: out-of-bounds
        message: Sizes its workspace from -1 if the number of values in a point is dynamic.
      - finding: wrongly-accepted
        breaks: [input-rank, dimension-range, missing-attribute, attribute-shape, attribute-value]
        message: Can accept a wrong rank, extent, set of fields, field length or field value.
      - finding: crash
        breaks:
          - dimension-range
          - tensor-size
          - missing-attribute
          - attribute-type
          - attribute-shape
          - attribute-value
        message: >-
          Can end the process, instead of refusing, on a wrong extent, tensor size, set of fields,
          field type, field length or field value.
