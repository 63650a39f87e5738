// One creator for each plugin of the C interface.
#pragma once

#include <NvInferRuntime.h>

#include <vector>

namespace sp::tensorrt {

// They are all IPluginCreatorV3One, and last until the process ends.
const std::vector<nvinfer1::IPluginCreatorInterface*>& creators();

}  // namespace sp::tensorrt
