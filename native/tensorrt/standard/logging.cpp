#include "tensorrt/standard/logging.hpp"

#include <atomic>
#include <cstdio>

namespace sp::tensorrt {
namespace {

using Severity = nvinfer1::ILogger::Severity;

std::atomic<nvinfer1::ILoggerFinder*> logger_finder{nullptr};

void log(Severity severity, const char* message) {
  nvinfer1::ILoggerFinder* const finder = logger_finder;
  if (nvinfer1::ILogger* const logger = finder != nullptr ? finder->findLogger() : nullptr) {
    logger->log(severity, message);
  } else {
    const char level = severity == Severity::kERROR ? 'E' : 'W';
    // If this fails, nowhere is left to report to.
    static_cast<void>(std::fprintf(stderr, "[%c] %s\n", level, message));
  }
}

void log(Severity severity, const char* subject, const char* message) {
  char line[512];
  static_cast<void>(std::snprintf(line, sizeof line, "%s: %s", subject, message));  // may be cut
  log(severity, line);
}

void record(void*, sp_status, const char* message) { log(Severity::kERROR, message); }

}  // namespace

const sp_recorder kLoggingRecorder{nullptr, record};

void set_logger_finder(nvinfer1::ILoggerFinder* finder) noexcept { logger_finder = finder; }

void log_error(const char* subject, const char* message) noexcept {
  log(Severity::kERROR, subject, message);
}

void log_warning(const char* subject, const char* message) noexcept {
  log(Severity::kWARNING, subject, message);
}

}  // namespace sp::tensorrt
