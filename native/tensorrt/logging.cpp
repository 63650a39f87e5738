#include "tensorrt/logging.hpp"

#include <atomic>
#include <cstdio>

namespace sp::tensorrt {
namespace {

std::atomic<nvinfer1::ILoggerFinder*> logger_finder{nullptr};

void record(void*, sp_status, const char* message) {
  nvinfer1::ILoggerFinder* const finder = logger_finder;
  if (nvinfer1::ILogger* const logger = finder != nullptr ? finder->findLogger() : nullptr) {
    logger->log(nvinfer1::ILogger::Severity::kERROR, message);
  } else {
    static_cast<void>(std::fprintf(stderr, "[E] %s\n", message));  // nowhere is left to report to
  }
}

}  // namespace

const sp_recorder kLoggingRecorder{nullptr, record};

void set_logger_finder(nvinfer1::ILoggerFinder* finder) noexcept { logger_finder = finder; }

void log_error(const char* subject, const char* message) noexcept {
  char line[512];
  static_cast<void>(std::snprintf(line, sizeof line, "%s: %s", subject, message));  // may be cut
  record(nullptr, SP_BAD_ARGUMENT, line);
}

}  // namespace sp::tensorrt
