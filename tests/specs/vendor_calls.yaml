# For each vendor's contract, a valid call, the outputs that it gives, and edits to that call.
# An edit's finding must hold the words beside it. n and m are dynamic, from 1 to 4, and k from 4 to
# 5. Braces hold a constant's values, and an empty value removes an argument.

- plugin: EfficientNMS_TRT 1
  call: >-
    boxes=f32[n,100,4] scores=f32[n,100,3] score_threshold=0.25 iou_threshold=0.5
    max_output_boxes=10 background_class=-1 score_activation=0 box_coding=0
  gives: i32[n,1] f32[n,10,4] f32[n,10] i32[n,10]
  mistakes:
    <<: &nms
      boxes=f32[100,4]: 2 dimension(s)
      scores=f16[n,100,3]: is float16, where float32
      boxes=f32[n,100,5]: four coordinates
      boxes=f32[n,100,2,4]: neither shared
      scores=f32[1,100,3]: different batch sizes
      scores=f32[n,3,100]: rows of scores differ
      boxes=f32[1025,100,4] scores=f32[1025,100,3]: invalid launch
    scores=f32[n,100,3,2]: fourth dimension
    anchors=f32[1,99,4]: anchors do not match
    box_coding=: "'box_coding' is missing"
    iou_threshold=0.0: iou_threshold
  warnings: &nms_warnings
    scores=f32[n,100,51]: best candidates
    score_threshold=0.5: atomic counter
    score_threshold=0.001: rejected candidates

- plugin: EfficientNMS_Explicit_TF_TRT 1
  call: boxes=f16[n,100,3,4] scores=f16[n,100,3] max_output_size_per_class=5 pad_per_class=1
  gives: i32[n,1] f16[n,15,4] f16[n,15] i32[n,15]
  mistakes:
    boxes=f16[n,100,3,5]: four coordinates
    boxes=f16[n,100,2,4]: neither shared
    scores=f16[1,100,3]: different batch sizes
    scores=f16[n,99,3]: rows of scores differ
    boxes=f16[1025,100,4] scores=f16[1025,100,3]: invalid launch
    scores=f16[n,100,3,2]: fourth dimension
    anchors=f16[5,100,4]: anchors do not match
  warnings:
    boxes=f16[n,100,4] scores=f16[n,100,m]: negative number of slots
    boxes=f16[n,100,4] scores=f16[n,100,51]: best candidates
    score_threshold=0.5: atomic counter
    score_threshold=0.001: rejected candidates

- plugin: EfficientNMS_Implicit_TF_TRT 1
  call: boxes=f32[n,100,4] scores=f32[n,100,3] max_total_size=10
  gives: i32[n] f32[n,10,4] f32[n,10] i32[n,10]
  mistakes: *nms
  warnings: *nms_warnings

- plugin: EfficientNMS_ONNX_TRT 1
  call: boxes=f32[n,100,4] scores=f32[n,100,3] max_output_boxes_per_class=10
  gives: i32[10*n,3]
  mistakes: {<<: *nms, "scores=f32[n,100,3,2]": fourth dimension}
  warnings:
    scores=f32[n,100,51]: best candidates
    scores=f32[n,100,2]: all the classes
    score_threshold=0.5: Atomic counters
    score_threshold=0.001: rejected candidates

- plugin: BatchedNMS_TRT 1
  call: &batched_nms >-
    boxes=f32[2,100,1,4] scores=f32[2,100,3] shareLocation=1 backgroundLabelId=-1 numClasses=3
    topK=50 keepTopK=10 scoreThreshold=0.25 iouThreshold=0.5 isNormalized=1
  gives: i32[2] f32[2,10,4] f32[2,10] f32[2,10]
  mistakes:
    <<: &batched_nms_mistakes
      isNormalized=: uninitialised flag
      keepTopK=51: no output is written
      shareLocation=0: that shareLocation says
      scores=f32[2,100,3,2]: fourth dimension
      scores=f32[1,100,3]: different batch sizes
      scores=f32[2,99,3]: rows of scores differ
      numClasses=4: numClasses is not
      topK=101: reads beyond each class
    boxes=f32[n,100,1,4] scores=f32[n,100,3]: dynamic

- plugin: BatchedNMSDynamic_TRT 1
  call: *batched_nms
  gives: i32[2,1] f32[2,10,4] f32[2,10] f32[2,10]
  mistakes: *batched_nms_mistakes

- plugin: MultiscaleDeformableAttnPlugin_TRT 1 2
  call: &attention >-
    value=f32[n,30,8,32] level_shapes=i64[2,2]{4,6,2,3} level_starts=i64[2]{0,24}
    locations=f32[n,m,8,2,4,2] weights=f32[n,m,8,2,4]
  gives: f32[n,m,8,32]
  mistakes: &attention_mistakes
    value=f32[4,30,8,32]: different batch sizes
    weights=f32[n,1,8,2,4]: numbers of queries
    value=f32[n,30,4,64]: numbers of heads
    level_starts=i32[3]: numbers of levels
    weights=f32[n,m,8,2,3]: numbers of points
    level_shapes=i32[2,3]: one height and one width
    locations=f32[n,m,8,2,4,3]: two coordinates
    value=f32[n,29,8,32]: reaches beyond value
  warnings: &attention_warnings
    value=f16[n,30,8,32] locations=f16[n,m,8,2,4,2] weights=f16[n,m,8,2,4]: computed in float16

- plugin: MMCVMultiScaleDeformableAttention 1
  call: *attention
  gives: f32[n,m,256]
  mistakes: *attention_mistakes
  warnings: *attention_warnings

- plugin: ModulatedDeformConv2d 1
  call: &deform >-
    x=f32[n,8,16,20] offset=f32[n,36,8,10] mask=f32[n,18,8,10] weight=f32[6,4,3,3] bias=f32[6]
    stride=2,2 padding=1,1 dilation=1,1 group=2 deformable_group=2
  gives: f32[n,6,8,10]
  mistakes: &deform_mistakes
    <<: &convolution
      weight=f32[6,8,3,3]: channels and groups
      x=f32[1,8,16,20]: different batch sizes
      weight=f32[6,4,3,2] padding=0,1 x=f32[n,8,16,21]: wrong number of channels
      padding=0,0: height and width
      x=f32[n,9,16,20]: offset groups
    mask=f32[n,9,8,10]: mask does not match
    bias=f32[8]: each output channel
    x=f32[1,4000000,16,20] weight=f32[6,2000000,3,3]: overflow
  warnings: &deform_warnings
    <<: &width_first {"padding=2,1 dilation=2,1": "(width, height)"}
    group=2: opens cuBLAS

- plugin: ModulatedDeformConv2d 2
  call: *deform
  gives: f32[n,6,8,10]
  mistakes: *deform_mistakes
  warnings:
    <<: *deform_warnings
    x=f32[n,8,m,20] offset=f32[n,36,m,20] mask=f32[n,18,m,20] stride=1,1: sized with -1

- plugin: MMCVModulatedDeformConv2d 1
  call: >-
    x=f32[n,8,16,20] offset=f32[n,36,8,10] mask=f32[n,18,8,10] weight=f32[6,4,3,3] stride=2,2
    padding=1,1 groups=2 deform_groups=2
  gives: f32[n,6,8,10]
  mistakes: *deform_mistakes
  warnings: *width_first

- plugin: MMCVDeformConv2d 1
  call: >-
    x=f32[n,8,16,20] offset=f32[n,36,8,10] weight=f32[6,4,3,3] stride=2,2 padding=1,1,1,1 groups=2
    deform_groups=2
  gives: f32[n,6,8,10]
  mistakes:
    <<: *convolution
    x=f32[33,8,16,20] offset=f32[33,36,8,10]: 32 at a time
    x=f32[n,400000,16,20] weight=f32[6,200000,3,3]: overflow
  warnings: {"padding=1,1,2,2": "(width, height)"}

- plugin: ROIAlign_TRT 1 2
  call: X=f16[n,8,16,20] rois=f16[m,4] batch_indices=i64[m] output_height=7 output_width=5
  gives: f16[m,8,7,5]
  mistakes:
    rois=f16[m,5]: four coordinates
    rois=f32[m,4]: is float32, where float16
    batch_indices=i32[4]: batch indices differ
    X=f16[n,8,0,20]: maps are empty
    rois=f16[2,4] batch_indices=i32[2]{0,1}: out of range
    spatial_scale=1e-8: rounds to 0
    mode=2: mode

- plugin: CustomSkipLayerNormPluginDynamic 1 5
  call: input=f32[n,m,8,1,1] skip=f32[n,m,8,1,1] type_id=0 ld=8 gamma=f32[8] beta=f16[8]
  gives: f32[n,m,8,1,1]
  mistakes:
    <<: &norm
      gamma=f32[7]: different lengths
      bias=f32[7]: bias is not as long
      type_id=1: type_id is not
      epsilon=0.001: no attribute 'epsilon'
    skip=f32[n,1,8,1,1]: different shapes
    gamma=f32[4] beta=f32[4]: not as long as the weights
    input=i8[n,m,8,1,1] skip=i8[n,m,8,1,1] type_id=2 ld=32: no int8 kernel for rows
    input=i8[n,m,768,1,1] skip=i8[n,m,768,1,1] type_id=2 gamma=f32[768] beta=f32[768]: ld selects
  warnings:
    input=f16[n,m,8,1,1] skip=f16[n,m,8,1,1] type_id=1: variance

- plugin: CustomSkipLayerNormPluginDynamic 2 6
  call: input=f32[n,m,2,4] skip=f32[n,m,2,4] type_id=0 gamma=f32[8] beta=f32[8] bias=f32[1,8]
  gives: f32[n,m,2,4]
  mistakes:
    <<: *norm
    skip=f32[n,m,8]: different shapes
    input=f32[n,4] skip=f32[n,4]: does not divide into rows
    input=i8[n,8,1,1] skip=i8[n,8,1,1] type_id=2: no int8 kernel for rows
    input=i8[n,1,768] skip=i8[n,1,768] type_id=2 gamma=f32[768] beta=f32[768] bias=: channel axis
  warnings:
    input=f16[n,8] skip=f16[n,8] type_id=1: variance
    input=f32[n,8,3] skip=f32[n,8,3]: cut across

- plugin: CustomSkipLayerNormPluginDynamic 3 7
  call: &interleaved input=i8[1,768,n,1] skip=i8[1,768,n,1] gamma=f16[768] beta=f16[768]
  gives: i8[1,768,n,1]
  mistakes: &interleaved_mistakes
    skip=i8[1,768,m,1]: different shapes
    gamma=f16[767]: different lengths
    gamma=f16[1024] beta=f16[1024]: not as long as the weights
    input=i8[1,1536,4096,1] skip=i8[1,1536,4096,1] gamma=f16[1536] beta=f16[1536]: no kernel

- plugin: CustomSkipLayerNormPluginDynamic 4 8
  call: *interleaved
  gives: i8[1,768,n,1] i8[1,768,n,1]
  mistakes: *interleaved_mistakes

- plugin: CustomFCPluginDynamic 1
  call: x=f16[n,m,8,1,1] out_dims=3 type_id=1 W=f32[3,8]
  gives: f16[n,m,3,1,1]
  mistakes: {type_id=0: type_id is not, out_dims=4: matrix does not fit}
  warnings: {out_dims=3: chosen by timing}

- plugin: CustomEmbLayerNormPluginDynamic 1 6
  call: >-
    input_ids=i64[128,n] segment_ids=i32[128,n] input_mask=i32[128,n] output_fp16=1 mha_type_id=1
    bert_embeddings_layernorm_beta=f32[4] bert_embeddings_layernorm_gamma=f32[4]
    bert_embeddings_word_embeddings=f32[9,4] bert_embeddings_token_type_embeddings=f32[2,4]
    bert_embeddings_position_embeddings=f32[128,4]
  gives: f16[128,n,4,1,1] i32[n,512]
  mistakes:
    <<: &tables
      bert_embeddings_layernorm_gamma=f32[5]: different lengths
      bert_embeddings_word_embeddings=f32[9,5]: does not divide into rows
      bert_embeddings_token_type_embeddings=f32[0,4]: table is empty
      bert_embeddings_position_embeddings=f32[127,4]: table of positions
    input_mask=i32[n,128]: different shapes
    input_ids=i32[100,n] segment_ids=i32[100,n] input_mask=i32[100,n] full_mask=1: no packed mask

- plugin: CustomEmbLayerNormPluginDynamic 2
  call: &packed_tokens >-
    input_ids=i32[n] segment_ids=i32[n] cu_seqlens=i32[3] max_seqlen=f32[128]
    bert_embeddings_layernorm_beta=f32[4] bert_embeddings_layernorm_gamma=f32[4]
    bert_embeddings_word_embeddings=f32[9,4] bert_embeddings_token_type_embeddings=f32[2,4]
    bert_embeddings_position_embeddings=f32[512,4]
  gives: f32[n,4,1,1] i32[]
  mistakes: &packed_token_mistakes
    <<: *tables
    segment_ids=i32[m]: words and the segments
    max_seqlen=f32[385]: 384th
    cu_seqlens=i32[3]{0,1,2}: among the tokens

- plugin: CustomEmbLayerNormPluginDynamic 3
  call: *packed_tokens
  gives: f32[n,4,1,1] f32[n,4,1,1]
  mistakes: *packed_token_mistakes

- plugin: CustomEmbLayerNormPluginDynamic 4
  call: *packed_tokens
  gives: f32[n,4,1,1] i32[]
  mistakes: *packed_token_mistakes
  warnings: &dangling {output_fp16=0: no longer exists}

- plugin: CustomEmbLayerNormPluginDynamic 5
  call: *packed_tokens
  gives: f32[n,4,1,1] f32[n,4,1,1]
  mistakes: *packed_token_mistakes
  warnings: *dangling

- plugin: CustomQKVToContextPluginDynamic 1 4
  call: qkv=f16[128,n,384,1,1] mask=i32[n,512] type_id=1 hidden_size=128 num_heads=2 has_mask=1
  gives: f16[128,n,128,1,1]
  mistakes:
    <<: &heads
      num_heads=3: among the heads
      type_id=2: type_id is not
      hidden_size=64 num_heads=1: three times as wide
    has_mask=0: has_mask does not say
    mask=i32[n,1]: not packed
    qkv=f16[20000,n,384,1,1] mask=i32[n,1]: overflow
    num_heads=4: heads of 64, or with neither
    qkv=i8[64,n,384,1,1] type_id=2: no int8 kernel
  warnings:
    qkv=f16[512,n,384,1,1] mask=i32[n,1]: 512 tokens
    dq_probs=0.5: host memory

- plugin: CustomQKVToContextPluginDynamic 2
  call: &packed_attention >-
    qkv=f16[n,384,1,1] mask=i32[] cu_seqlens=i32[3] max_seqlen=f32[128] type_id=1 hidden_size=128
    num_heads=2 has_mask=1 var_seqlen=1
  gives: f16[n,128,1,1]
  mistakes: &packed_attention_mistakes
    <<: *heads
    has_mask=0: has_mask does not say
    num_heads=1: no kernel for these fields
    qkv=f16[20000,n,384,1,1] mask=i32[n] cu_seqlens= max_seqlen= var_seqlen=0: overflow
    max_seqlen=f32[513]: over 512
    cu_seqlens=i32[3]{0,1,0}: among the tokens
    max_seqlen=: those that var_seqlen says
    qkv=f16[n,1,384,1,1]: shape that var_seqlen says
    qkv=f16[8,n,384,1,1] cu_seqlens= max_seqlen= var_seqlen=0: one length for each sequence
    qkv=f16[1,65536,384,1,1] mask= cu_seqlens= max_seqlen= var_seqlen=0 has_mask=0: invalid launch
  warnings: &packed_attention_warnings
    dq_probs=0.5: host memory
    num_heads=8: scaled for the padded size
    max_seqlen=f32[385]: no kernel for over 384

- plugin: CustomQKVToContextPluginDynamic 5
  call: *packed_attention
  gives: f16[n,128,1,1]
  mistakes: *packed_attention_mistakes
  warnings:
    <<: *packed_attention_warnings
    num_heads=4: sized for -1 tokens
    qkv=f16[8,n,384,1,1] mask=i32[n] cu_seqlens= max_seqlen= var_seqlen=0: ends the process

- plugin: CustomQKVToContextPluginDynamic 3 6
  call: qkv=i8[1,384,n,1] cu_seqlens=i32[3] max_seqlen=f32[128] hidden_size=128 num_heads=2
  gives: i8[1,128,n,1]
  mistakes:
    num_heads=4: heads of 64
    qkv=i8[1,128,n,1]: three times as wide
    max_seqlen=f32[385]: 384th
    cu_seqlens=i32[3]{0,1,0}: among the tokens
  warnings: {dq_probs=0.5: host memory}

- plugin: ScatterND 1
  call: &scatter data=f32[n,5] indices=i32[m,1] updates=f32[m,5]
  gives: f32[n,5]
  mistakes: &scatter_mistakes
    indices=i32[m,3]: more coordinates
    updates=f32[m,4]: one slice for each index
    indices=i32[1,2]{0,-1} updates=f32[1]: out of range
  warnings:
    data=f32[n,5]: blocking copies
    data=f32[1,5]: host memory
    data=f32[n,5,2] updates=f32[m,5,2]: beyond the workspace

- plugin: ScatterND 1
  library: mmdeploy
  call: *scatter
  gives: f32[n,5]
  mistakes: *scatter_mistakes

- plugin: ScatterElements 1 2
  call: data=f32[n,5] indices=i64[n,m] updates=f32[n,m] reduction='max' axis=1
  gives: f32[n,5]
  mistakes:
    axis=2: axis does not exist
    axis=-1: axis
    updates=f32[n,4]: differ in shape
    axis=0: off the axis
    indices=i64[1,2]{0,-1} updates=f32[1,2]: out of range
  warnings: {reduction='add': atomics, reduction='mean': it is a sum}

- plugin: InstanceNormalization_TRT 1 2
  call: &instance x=f16[n,8,m,5] scales=f32[8] bias=f32[8] epsilon=0.001
  gives: f16[n,8,m,5]
  mistakes: &instance_mistakes
    x=f16[n,8,m]: 3 dimension(s)
    bias=f32[7]: different lengths
    x=f16[n,9,m,5]: each channel
    x=i8[n,8,m,5,5]: fill its vectors

- plugin: InstanceNormalization_TRT 3
  call: *instance
  gives: f16[n,8,m,5]
  mistakes: *instance_mistakes
  warnings: {epsilon=0.001: sized with -1}

- plugin: GroupNormalizationPlugin 1
  call: x=f32[n,8,m] scale=f32[8] bias=f32[8] num_groups=4
  gives: f32[n,8,m]
  mistakes:
    num_groups=3: into the groups
    scale=f32[4]: each channel
    x=f32[65536,8,m]: invalid launch
  warnings: {num_groups=2: allocates device memory}

- plugin: DisentangledAttention_TRT 1 2
  call: content=f32[n,64,64] to_position=f32[n,64,16] from_position=f32[n,64,16] span=8 factor=0.1
  gives: f32[n,64,64]
  mistakes:
    content=f32[n,64,128]: not square
    span=16: the span
    content=f32[n,50,50] to_position=f32[n,50,16] from_position=f32[n,50,16]: tiles of 64
  warnings:
    content=i8[n,64,64] to_position=i8[n,64,16] from_position=i8[n,64,16]: every result 0

- plugin: TopkLastDim 1
  call: x=f16[n,9,m] type_id=1 k=3 is_largest=1 axis=-2
  gives: f16[n,3,m] i32[n,3,m]
  mistakes:
    type_id=0: type_id is not
    axis=3: does not exist
    axis=-1: above the length
    x=f16[1073741824,1]: overflows
  warnings: {k=1: host memory, "x=f16[n,9,200]": waits for them}

- plugin: CropAndResizeDynamic 2
  call: x=f32[n,8,16,20] boxes=f32[n,m,4,1] crop_width=5 crop_height=7
  gives: f32[n,m,8,7,5]
  mistakes:
    boxes=f32[1,m,4]: different batch sizes
    boxes=f32[n,m,5]: four coordinates

- plugin: VoxelGeneratorPlugin 1
  call: >-
    points=f32[n,25600,4] counts=i32[n] max_num_points_per_voxel=32 max_voxels=10000
    point_cloud_range=0.,-39.68,-3.,69.12,39.68,1. voxel_feature_num=10 voxel_size=0.16,0.16,4.
  gives: f32[n,10000,32,10] i32[n,10000,4] i32[n]
  mistakes:
    point_cloud_range=0.,69.,-39.,39.,-3.,1.: hold one pillar
    counts=i32[1]: one count for each cloud
    voxel_feature_num=11: more features
    voxel_size=0.01,0.01,4.: overflows
    max_num_points_per_voxel=100: max_num_points_per_voxel
  warnings:
    max_voxels=30000: Atomic counters
    max_voxels=20000: beyond max_voxels
    points=f32[n,25000,4]: last block
    points=f32[n,25600,5] voxel_feature_num=11: eleventh
    points=f32[n,25600,k]: sized for -1
    points=f32[n,25600,5]: later clouds

- plugin: PillarScatterPlugin 1
  call: features=f16[n,100,64] coords=i32[n,100,4] pillars=i32[n] dense_shape=496,432
  gives: f16[n,64,496,432]
  mistakes:
    features=f16[n,100,32]: 64 features
    coords=i32[n,100,3]: four coordinates
    pillars=i32[1]: one count for each cloud

- plugin: DecodeBbox3DPlugin 1
  call: >-
    scores=f32[n,8,6,18] deltas=f32[n,8,6,42] directions=f32[n,8,6,12] anchors=f32[24]
    anchor_bottom_height=f32[3] point_cloud_range=0.,-39.68,-3.,69.12,39.68,1.
  gives: f32[n,288,9] i32[n]
  mistakes:
    anchors=f32[12]: two anchors of four values
    anchors=f32[4104] anchor_bottom_height=f32[513]: invalid launch
    scores=f32[n,8,6,6]: not C for each anchor
    deltas=f32[n,42,8,6]: not seven
    directions=f32[1,8,6,12]: not two for each
  warnings: {dir_offset=0.5: atomic counter, dir_offset=0.0: pageable}

- plugin: DetectionLayer_TRT 1
  call: &box_head >-
    deltas=f32[2,100,12,1,1] scores=f32[2,100,3,1,1] rois=f32[2,100,4] num_classes=3 keep_topk=10
    score_threshold=0.7 iou_threshold=0.3
  gives: f32[2,10,6]
  mistakes: &box_head_mistakes
    num_classes=4: match num_classes
    rois=f32[2,99,4]: numbers of regions
    rois=f32[2,100,5]: four coordinates
    rois=f32[1,100,4]: different batch sizes
    deltas=f32[2,1025,12,1,1] scores=f32[2,1025,3,1,1] rois=f32[2,1025,4]: Dimension 1 of 'deltas'
  warnings: &one_class
    deltas=f32[2,100,4,1,1] scores=f32[2,100,1,1,1] num_classes=1: overwrite the deltas

- plugin: GenerateDetection_TRT 1
  call: *box_head
  gives: f32[2,10,6]
  mistakes: *box_head_mistakes
  warnings: *one_class

- plugin: ProposalLayer_TRT 1
  call: >-
    scores=f32[2,261888,2,1] deltas=f32[2,261888,4,1] prenms_topk=1024 keep_topk=1000
    iou_threshold=0.7
  gives: f32[2,1000,4]
  mistakes:
    image_size=3,512,512: image of this size
    scores=f32[256,261888,2,1] deltas=f32[256,261888,4,1]: overflows
    deltas=f32[2,100,4,1]: numbers of anchors
    deltas=f32[1,261888,4,1]: different batch sizes
    scores=f32[2,1023,2,1] deltas=f32[2,1023,4,1] image_size=3,64,64: uninitialised
  warnings: {keep_topk=10: overwrite the deltas}

- plugin: MultilevelProposeROI_TRT 1
  call: >-
    deltas2=f32[2,768,4,1] scores2=f32[2,768,1,1] deltas3=f32[2,192,4,1] scores3=f32[2,192,1,1]
    deltas4=f32[2,48,4,1] scores4=f32[2,48,1,1] deltas5=f32[2,12,4,1] scores5=f32[2,12,1,1]
    deltas6=f32[2,3,4,1] scores6=f32[2,3,1,1] prenms_topk=100 keep_topk=10 fg_threshold=0.0
    iou_threshold=0.7 image_size=3,64,64
  gives: f32[2,10,4]
  mistakes:
    deltas2=f32[256,768,4,1]: overflows
    image_size=3,128,64: image of this size
    scores2=f32[2,1,1,1] scores3=f32[2,1,1,1] scores4=f32[2,1,1,1]: one score for each row
    scores5=f32[2,12,2,1] scores6=f32[2,3,2,1]: one score for each row
    deltas6=f32[1,3,4,1] scores6=f32[1,3,1,1]: different batch sizes
  warnings: {keep_topk=10: overwrite the deltas, keep_topk=20: host memory}

- plugin: PyramidROIAlign_TRT 1
  call: >-
    rois=f32[2,10,4] maps0=f32[2,8,32,32] maps1=f32[2,8,16,16] maps2=f32[2,8,8,8] maps3=f32[2,8,4,4]
  gives: f32[2,10,8,7,7]
  mistakes: &pyramid
    rois=f32[2,10,5]: four coordinates
    maps2=f32[1,8,8,8]: different batch sizes
    maps1=f32[2,8,0,4]: map is empty
    maps3=f32[2,4,4,4]: numbers of channels

- plugin: MultilevelCropAndResize_TRT 1
  call: >-
    rois=f32[2,10,4] maps0=f32[2,8,32,32] maps1=f32[2,8,16,16] maps2=f32[2,8,8,8] maps3=f32[2,8,4,4]
    maps4=f32[2,8,2,2] pooled_size=14
  gives: f32[2,10,8,14,14]
  mistakes: {<<: *pyramid, maps4=: 5 input(s)}

- plugin: RPROI_TRT 1
  call: >-
    scores=f32[2,18,24,32] deltas=f32[2,36,24,32] features=f32[2,8,24,32] image_info=f32[2,1,1,3]
    poolingH=7 poolingW=5 featureStride=16 preNmsTop=6000 nmsMaxOut=300 anchorsRatioCount=3
    anchorsScaleCount=3 iouThreshold=0.7 minBoxSize=16.0 spatialScale=0.0625
    anchorsRatios=0.5,1.,2. anchorsScales=8.,16.,32.
  gives: f32[2,1,300,4] f32[2,300,8,7,5]
  mistakes:
    anchorsScales=8.,16.: as many as their count
    scores=f32[2,9,24,32]: not two for each anchor
    deltas=f32[2,36,32,24]: not four for each anchor
    image_info=f32[1,1,1,3]: different batch sizes
    image_info=f32[2,1,1,2]: a width and a scale
    preNmsTop=7000: above the number of anchors
    nmsMaxOut=15000: any GPU's shared memory
  warnings: {nmsMaxOut=3000: 48 KiB}

- plugin: ResizeNearest_TRT 1
  call: x=f32[2,3,10,25] scale=0.7 # 10 * 0.7 is 7 only once it is rounded to float32
  gives: f32[2,3,7,17]
  mistakes: {scale=0.05: result is empty, scale=2: scale}
  warnings: {scale=2.0: no engine can be built}

- plugin: Reorg_TRT 1
  call: x=f32[2,64,26,28] stride=2
  gives: f32[2,256,13,14]
  mistakes: &reorg
    x=f32[2,64,27,28] stride=2: into blocks
    x=f32[2,6,26,28] stride=2: area of a block

- plugin: Reorg_TRT 2
  call: x=f32[n,64,26,1] stride=1
  gives: f32[n,64,26]
  mistakes: {<<: *reorg, "x=f32[n,64,26,26] stride=2": leaves the width out}

- plugin: Region_TRT 1
  call: x=f32[2,125,13,13] num=5 coords=4 classes=20
  gives: f32[2,125,13,13]
  mistakes: {classes=80: num boxes, "smTree=0,0": smTree}
  warnings: {num=5: uninitialised}

- plugin: FlattenConcat_TRT 1
  call: xs0=f32[2,8,3,1] xs1=f32[2,5,3,1] xs2=f32[2,1,3,1] axis=1 ignoreBatch=0
  gives: f32[2,42,1,1]
  mistakes:
    xs1=f32[2,5,4,1]: other than the one named
    xs2=f32[1,1,3,1]: different batch sizes
    xs1=f32[2,8,4,1] xs2= axis=2: overrun
  warnings: {ignoreBatch=1: first image, ignoreBatch=0: default stream}

- plugin: PriorBox_TRT 1
  call: >-
    features=f32[1,8,19,10] image=f32[1,3,300,300] minSize=60., maxSize=111., flip=1 clip=0
    aspectRatios=1.,2.,0.5,3. variance=0.1,0.1,0.2,0.2 imgH=0 imgW=0 stepH=0. stepW=0. offset=0.5
  gives: f32[1,2,4560,1] # six boxes: the ratios 1, 2, 1/2, 3 and 1/3, and one for maxSize
  mistakes:
    aspectRatios=(): no aspect ratios
    maxSize=50.,: greater size
    image=f32[1,3,0,0]: image is empty
    image=f32[2,3,300,300]: different batch sizes
  warnings: {"features=f32[2,8,19,10] image=f32[2,3,300,300]": first image}

- plugin: GridAnchor_TRT 1
  call: >-
    xs0=f32[1,3,8,8] featureMapShapes=19,10,5 numLayers=3 aspectRatios=1.,2.,0.5,3.,0.33
    variance=0.1,0.1,0.2,0.2
  gives: f32[1,2,4332,1] f32[1,2,2400,1] f32[1,2,600,1]
  mistakes: &anchors
    featureMapShapes=19,10: for each layer
    aspectRatios=1.,2.: three aspect ratios
    xs1=f32[2,3,8,8]: different batch sizes
  warnings: &first_image {"xs0=f32[2,3,8,8]": first image}

- plugin: GridAnchorRect_TRT 1
  call: >-
    xs0=f32[1,3,8,8] featureMapShapes=19,10,5,3 numLayers=2 aspectRatios=1.,2.,0.5
    variance=0.1,0.1,0.2,0.2
  gives: f32[1,2,2280,1] f32[1,2,240,1]
  mistakes: *anchors
  warnings: *first_image

- plugin: TRTBatchedNMS 1
  call: boxes=f32[n,100,1,4] scores=f32[n,100,3] num_classes=3 topk=5000 keep_topk=10 return_index=1
  gives: f32[n,10,5] i32[n,10] i32[n,10]
  mistakes:
    <<: &mmdeploy_nms
      boxes=f32[n,100,1,6]: shared by the classes
      scores=f32[1,100,3]: different batch sizes
      scores=f32[n,99,3]: rows of scores differ
      num_classes=4: num_classes is not
      keep_topk=101: no output is written
    boxes=f32[n,8400,1,4] scores=f32[n,8400,3] topk=-1: 5,120

- plugin: TRTBatchedRotatedNMS 1
  call: boxes=f32[n,100,1,5] scores=f32[n,100,3] num_classes=3 keep_topk=10 clip_boxes=0
  gives: f32[n,10,6] i32[n,10]
  mistakes: {<<: *mmdeploy_nms, "boxes=f32[n,8400,1,5] scores=f32[n,8400,3]": "5,120"}

- plugin: MMCVRoiAlign 1
  call: x=f32[n,8,16,20] rois=f32[m,5] mode='avg' output_width=5
  gives: f32[m,8,7,5]
  mistakes: {"rois=f32[m,4]": an image and four coordinates, mode=: "'mode' is missing"}

- plugin: MMCVMultiLevelRoiAlign 1
  call: rois=f32[m,5] feats0=f32[n,8,16,20] feats1=f32[n,8,8,10] featmap_strides=4.,8.,16.
  gives: f32[m,8,7,7]
  mistakes: &levels
    rois=f32[m,4]: not an image
    featmap_strides=4.,: fewer strides
    feats1=f32[1,8,8,10]: different batch sizes
    feats1=f32[n,8,0,10]: map is empty
    feats1=f32[n,16,8,10]: numbers of channels

- plugin: MMCVMultiLevelRotatedRoiAlign 1
  call: rois=f32[m,6] feats0=f32[n,8,16,20] feats1=f32[n,8,8,10] featmap_strides=4.,8.
  gives: f32[m,8,7,7]
  mistakes: *levels

- plugin: GatherTopk 1
  call: data=f32[n,100,4] indices=i64[n,m]
  gives: f32[n,m,4]
  mistakes:
    indices=i64[n,100,4,1]: more dimensions
    indices=i64[1,m]: different batch axes
    data=f32[1,100,4] indices=i64[1,2]{0,100}: out of range

- plugin: GridPriorsTRT 1
  call: base_anchors=f32[3,4] rows=i64[n] columns=i64[5] stride_h=8 stride_w=8
  gives: f32[15*n,4]
  mistakes: {"base_anchors=f32[3,5]": four coordinates}

- plugin: grid_sampler 1
  call: x=f32[n,8,16,20] grid=f32[n,m,5,2]
  gives: f32[n,8,m,5]
  mistakes:
    grid=f32[n,2,m,5]: coordinate for each axis
    grid=f32[1,m,5,2]: different batch sizes
    interpolation_mode=2: interpolation_mode

- plugin: TRTBicubicInterpolate 1
  call: x=f32[n,3,m,5] scale_factor=2.,3.
  gives: f32[n,3,2*m,15]
  mistakes: {"scale_factor=0.5,0.5": scale_factor}
  warnings: {"scale_factor=1.5,2.": drops the fraction}

- plugin: TRTInstanceNormalization 1
  call: x=f16[n,8,m] scale=f32[8] bias=f32[8]
  gives: f16[n,8,m]
  mistakes: {"bias=f32[1]": each channel, "x=f16[n,8,m,2,2]": 5 dimension(s)}

- plugin: ScaledDotProductAttentionTRT 1
  call: query=f32[n,m,16] key=f32[n,9,16] value=f32[n,9,16] mask=f32[m,9]
  gives: f32[n,m,16] f32[n,m,9]
  mistakes:
    query=f32[1,m,16]: different batch sizes
    query=f32[n,m,8]: different lengths
    value=f32[n,9,8]: different shapes
    mask=f32[9,m]: mask does not fit
