// The list of operators: the one place outside its own folder where a new operator is named.
#pragma once

// Each name is a struct in the operator's problem.hpp, which describes one configured call.
// clang-format off
#define SP_FOR_EACH_OPERATOR(apply) \
  apply(MaxPool) \
  apply(RoiAlign) \
  apply(RoiPool) \
  apply(RoiAlignGrad) \
  apply(SkipLayerNorm) \
  apply(Nms) \
  apply(DeformableAttention) \
  /* add a line above this one */
// clang-format on
