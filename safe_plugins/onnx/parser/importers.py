"""The operators that TensorRT's parser knows. It goes by `op_type`, whatever the domain.

An importer counts if any supported TensorRT has it. The sources are the parser of TensorRT 10.1,
NVIDIA's release notes up to 11.4, and TensorRT-RTX 1.7, with which the tests compare these lists.
"""

from __future__ import annotations


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


STANDARD_IMPORTERS = names("""
    Abs Acos Acosh Add And ArgMax ArgMin Asin Asinh Atan Atanh Attention AveragePool
    BatchNormalization BlackmanWindow Cast CastLike CausalConvWithState Ceil Celu Clip Concat
    Constant ConstantOfShape Conv ConvTranspose Cos Cosh CumSum DFT DeformConv DepthToSpace
    DequantizeLinear Div Dropout Einsum Elu Equal Erf Exp Expand EyeLike Flatten Floor GRU Gather
    GatherElements GatherND Gelu Gemm GlobalAveragePool GlobalLpPool GlobalMaxPool Greater
    GreaterOrEqual GridSample GroupNormalization HammingWindow HannWindow HardSigmoid HardSwish
    Hardmax Identity If InstanceNormalization IsInf IsNaN LRN LSTM LayerNormalization LeakyRelu Less
    LessOrEqual LinearAttention Log LogSoftmax Loop LpNormalization LpPool MatMul Max MaxPool Mean
    MeanVarianceNormalization Min Mish Mod Mul Neg NonMaxSuppression NonZero Not OneHot Or PRelu Pad
    Pow QuantizeLinear RMSNormalization RNN RandomNormal RandomNormalLike RandomUniform
    RandomUniformLike Range Reciprocal ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax
    ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare Relu Reshape Resize ReverseSequence
    RoiAlign RotaryEmbedding Round STFT Scan Scatter ScatterElements ScatterND Selu Shape Shrink
    Sigmoid Sign Sin Sinh Size Slice Softmax Softplus Softsign SpaceToDepth Split Sqrt Squeeze Sub
    Sum Swish Tan Tanh TensorScatter ThresholdedRelu Tile TopK Transpose Trilu Unsqueeze Upsample
    Where Xor
""")

# TensorRT's own operators, ONNX Runtime's, and those that ONNX has withdrawn.
IMPORTERS = STANDARD_IMPORTERS | names("""
    DistCollective GroupQueryAttention ImageScaler MatMulNBits MultiHeadAttention ParametricSoftplus
    QMoE ScaledTanh SimplifiedLayerNormalization SkipSimplifiedLayerNormalization TRT_Attention
    TRT_AveragePool TRT_BlockDequantize TRT_BlockQuantize TRT_Conv TRT_Deconv TRT_DynamicQuantize
    TRT_FP4DynamicQuantize TRT_FP8DequantizeLinear TRT_FP8QuantizeLinear TRT_FloorDiv TRT_Gather
    TRT_INT4DequantizeLinear TRT_INT4QuantizeLinear TRT_KVCacheUpdate TRT_MXFP8DequantizeLinear
    TRT_MXFP8DynamicQuantize TRT_MXFP8QuantizeLinear TRT_MatMul TRT_MaxAverageBlendPool TRT_MaxPool
    TRT_MoE TRT_PluginV2 TRT_QuantizedAttention TRT_RaggedSoftmax TRT_Resize TRT_Scale TRT_Shuffle
    TRT_Slice TRT_TopK_Min
""")

# The parser refuses these by name, where for another unknown operator it would look for a plugin.
REFUSED_BY_NAME = names("""
    AffineGrid Bernoulli BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor CenterCropPad Col2Im
    Compress ConcatFromSequence ConvInteger Det DynamicQuantizeLinear ImageDecoder MatMulInteger
    MaxRoiPool MaxUnpool MelWeightMatrix Multinomial NegativeLogLikelihoodLoss Optional
    OptionalGetElement OptionalHasElement QLinearConv QLinearMatMul RegexFullMatch SequenceAt
    SequenceConstruct SequenceEmpty SequenceErase SequenceInsert SequenceLength SequenceMap
    SoftmaxCrossEntropyLoss SplitToSequence StringConcat StringNormalizer StringSplit
    TfIdfVectorizer Unique
""")

# It casts the int64 inputs of these plugins to int32, in whatever namespace they are.
INT32_PLUGINS = names("""
    CustomEmbLayerNormPluginDynamic CustomQKVToContextPluginDynamic EfficientNMS_Explicit_TF_TRT
    EfficientNMS_Implicit_TF_TRT EfficientNMS_ONNX_TRT EfficientNMS_TRT
    MultiscaleDeformableAttnPlugin_TRT PillarScatterPlugin ROIAlign_TRT ScatterND
    VoxelGeneratorPlugin
""")
