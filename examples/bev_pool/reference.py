"""What BEVPoolV2 computes. An interval or a point with a stray index adds nothing."""

import numpy as np


def reference(
    depth, feat, ranks_depth, ranks_feat, ranks_bev, starts, lengths, *, out_height, out_width
):
    weights, rows = depth.ravel(), feat.reshape(np.prod(feat.shape[:3]), feat.shape[3])
    is_valid = (ranks_depth >= 0) & (ranks_depth < len(weights))
    is_valid &= (ranks_feat >= 0) & (ranks_feat < len(rows))
    bev = np.zeros((out_height * out_width, feat.shape[3]))
    for start, length in zip(starts.tolist(), lengths.tolist(), strict=True):
        if 0 <= start < start + length <= len(ranks_bev) and 0 <= ranks_bev[start] < len(bev):
            points = start + np.flatnonzero(is_valid[start : start + length])
            terms = weights[ranks_depth[points], None] * rows[ranks_feat[points]]
            bev[ranks_bev[start]] = terms.sum(axis=0)
    return bev.reshape(1, out_height, out_width, feat.shape[3])
