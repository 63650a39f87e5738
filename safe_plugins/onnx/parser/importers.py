"""The operators that TensorRT's parser imports itself. It knows them by `op_type` alone."""

from __future__ import annotations


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


STANDARD_SINCE_10_1 = _names("""
    Abs Acos Acosh Add And ArgMax ArgMin Asin Asinh Atan Atanh AveragePool BatchNormalization Cast
    CastLike Ceil Celu Clip Concat Constant ConstantOfShape Conv ConvTranspose Cos Cosh CumSum
    DeformConv DepthToSpace DequantizeLinear Div Dropout Einsum Elu Equal Erf Exp Expand EyeLike
    Flatten Floor GRU Gather GatherElements GatherND Gelu Gemm GlobalAveragePool GlobalLpPool
    GlobalMaxPool Greater GreaterOrEqual GridSample GroupNormalization HardSigmoid HardSwish Hardmax
    Identity If InstanceNormalization IsInf IsNaN LRN LSTM LayerNormalization LeakyRelu Less
    LessOrEqual Log LogSoftmax Loop LpNormalization LpPool MatMul Max MaxPool Mean
    MeanVarianceNormalization Min Mish Mod Mul Neg NonMaxSuppression NonZero Not OneHot Or PRelu Pad
    Pow QuantizeLinear RNN RandomNormal RandomNormalLike RandomUniform RandomUniformLike Range
    Reciprocal ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin
    ReduceProd ReduceSum ReduceSumSquare Relu Reshape Resize ReverseSequence RoiAlign Round Scan
    Scatter ScatterElements ScatterND Selu Shape Shrink Sigmoid Sign Sin Sinh Size Slice Softmax
    Softplus Softsign SpaceToDepth Split Sqrt Squeeze Sub Sum Tan Tanh ThresholdedRelu Tile TopK
    Transpose Trilu Unsqueeze Upsample Where Xor
""")

STANDARD_ADDED_LATER = _names("""
    Attention BlackmanWindow CausalConvWithState HammingWindow HannWindow LinearAttention
    RMSNormalization RotaryEmbedding STFT Swish TensorScatter
""")

OTHERS_SINCE_10_1 = _names("""
    ImageScaler ParametricSoftplus ScaledTanh TRT_AveragePool TRT_Conv TRT_Deconv
    TRT_FP8DequantizeLinear TRT_FP8QuantizeLinear TRT_FloorDiv TRT_Gather TRT_INT4DequantizeLinear
    TRT_INT4QuantizeLinear TRT_MatMul TRT_MaxAverageBlendPool TRT_MaxPool TRT_PluginV2
    TRT_RaggedSoftmax TRT_Resize TRT_Scale TRT_Shuffle TRT_Slice TRT_TopK_Min
""")

OTHERS_ADDED_LATER = _names("""
    DistCollective GroupQueryAttention MatMulNBits MultiHeadAttention QMoE
    SimplifiedLayerNormalization SkipSimplifiedLayerNormalization TRT_Attention TRT_BlockDequantize
    TRT_BlockQuantize TRT_DynamicQuantize TRT_FP4DynamicQuantize TRT_KVCacheUpdate
    TRT_MXFP8DequantizeLinear TRT_MXFP8DynamicQuantize TRT_MXFP8QuantizeLinear TRT_MoE
    TRT_QuantizedAttention
""")

STANDARD_IMPORTERS = STANDARD_SINCE_10_1 | STANDARD_ADDED_LATER
"""ONNX's own operators."""

IMPORTERS = STANDARD_IMPORTERS | OTHERS_SINCE_10_1 | OTHERS_ADDED_LATER
"""With TensorRT's own operators, ONNX Runtime's, and those that ONNX has withdrawn."""
