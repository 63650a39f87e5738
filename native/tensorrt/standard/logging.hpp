// Refusals go to TensorRT's logger, or to stderr until TensorRT has offered one.
#pragma once

#include <NvInferRuntime.h>

#include <exception>

#include "safe_plugins.h"

namespace sp::tensorrt {

inline constexpr const char* kLibrary = "safe-plugins";  // the subject where no plugin is

void set_logger_finder(nvinfer1::ILoggerFinder* finder) noexcept;
void log_error(const char* subject, const char* message) noexcept;
void log_warning(const char* subject, const char* message) noexcept;
extern const sp_recorder kLoggingRecorder;

// No exception may reach TensorRT.
template <class Result, class Action>
Result guarded(const char* subject, Result failure, Action action) noexcept {
  try {
    return action();
  } catch (const std::exception& error) {
    log_error(subject, error.what());
    return failure;
  }
}

}  // namespace sp::tensorrt
