// The list of operators: the one place outside its own folder where a new operator is named.
#pragma once

// Each name is a struct in the operator's problem.hpp, which describes one configured call.
#define SP_FOR_EACH_OPERATOR(apply) \
  apply(MaxPool) apply(RoiAlign) apply(RoiPool) apply(RoiAlignGrad) apply(SkipLayerNorm)

namespace sp {

#define SP_DECLARE_PROBLEM(Problem) struct Problem;
SP_FOR_EACH_OPERATOR(SP_DECLARE_PROBLEM)
#undef SP_DECLARE_PROBLEM

#define SP_NUMBER_OPERATOR(Problem) k##Problem,
enum Operator : int { SP_FOR_EACH_OPERATOR(SP_NUMBER_OPERATOR) kOperatorCount };
#undef SP_NUMBER_OPERATOR

}  // namespace sp
