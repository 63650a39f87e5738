// Stands in for native/core/operators.hpp, so that the build holds one small operator.
#pragma once

#define SP_FOR_EACH_OPERATOR(apply) apply(AddAndShift)
