name: BEVPoolV2
interface: IPluginV3
extensions: 1
description: Sums depth-weighted image features into the cells of a bird's-eye-view grid.
versions:
  "1":
    inputs: [depth, feat, ranks_depth, ranks_feat, ranks_bev, starts, lengths]
    outputs: [bev]
    descriptions:
      depth: The weight of each depth bin, [cameras, bins, H, W].
      feat: Image features, [cameras, H, W, C].
      ranks_depth: Each point's element of depth.
      ranks_feat: Each point's pixel of feat.
      ranks_bev: Each point's cell. An interval goes to that of its first point.
      starts: Each interval's first point. Of two intervals for one cell, the later wins.
      lengths: Each interval's number of points.
      bev: The grid, [1, out_height, out_width, C]. A cell with no interval is zero.

    input_dims: {depth: 4, feat: 4, ranks_depth: 1, ranks_feat: 1, ranks_bev: 1, starts: 1, lengths: 1}
    supported_input_types:
      single: {depth: float32, feat: float32, ranks_depth: int32, ranks_feat: int32,
               ranks_bev: int32, starts: int32, lengths: int32}

    attributes: [out_height, out_width]
    attributes_required: [out_height, out_width]
    attribute_types: {out_height: int32, out_width: int32}
    attribute_length: {out_height: 1, out_width: 1}
    attribute_options:
      out_height: {min: "=1", max: "=4096"}
      out_width: {min: "=1", max: "=4096"}

    input_dim_constraints:
      - rule: (feat_0, feat_1, feat_2) == (depth_0, depth_2, depth_3)
        message: depth and feat differ in their cameras or pixels.
        fix: Put the channels of feat last.
      - rule: ranks_feat_0 == ranks_depth_0 and ranks_bev_0 == ranks_depth_0
        message: The three lists of ranks differ in length.
      - rule: lengths_0 == starts_0
        message: Each interval needs a start and a length.
      - rule: feat_3 <= 4096
        message: There are over 4,096 channels.

    output_dims:
      bev: 1, out_height, out_width, feat_3
    output_types: {bev: float32}

    test_values:
      depth: {min: 0, max: 1}
      ranks_depth: {min: 0, max: "max(size(depth) - 1, 0)", whole: true}
      ranks_feat: {min: 0, max: "max(feat_0 * feat_1 * feat_2 - 1, 0)", whole: true}
      ranks_bev: {min: 0, max: out_height * out_width - 1, whole: true}
      starts: {min: 0, max: ranks_bev_0 // 2, whole: true}
      lengths: {min: 1, max: "max(ranks_bev_0 - ranks_bev_0 // 2, 1)", whole: true}
    tolerances:
      float32: {abs: 1.0e-5, rel: 1.0e-5, reason: A cell is a float32 sum of its points.}
