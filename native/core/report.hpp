// Refusals: a status for the caller, and a message for its recorder.
#pragma once

#include <cstdint>

#include "core/limits.hpp"
#include "safe_plugins.h"

#define SP_RETURN_IF_REFUSED(call)        \
  do {                                    \
    const sp_status outcome = (call);     \
    if (outcome != SP_OK) return outcome; \
  } while (false)

namespace sp {

// Text in a fixed buffer, cut where it does not fit.
class Message {
 public:
  void append(const char* text);
  void append(int64_t number);
  void append(int32_t number) { append(int64_t{number}); }
  void append(const sp_shape& shape);
  const char* text() const { return text_; }

 private:
  static constexpr int kCapacity = kMaxMessageLength;
  char text_[kCapacity + 1] = {};
  int length_ = 0;
};

struct Reporter {
  sp_recorder recorder;
  const char* subject;

  template <class... Parts>
  sp_status refuse(sp_status status, const Parts&... parts) const {
    if (recorder.report != nullptr) {
      Message message;
      message.append(subject);
      message.append(": ");
      (message.append(parts), ...);
      recorder.report(recorder.context, status, message.text());
    }
    return status;
  }
};

}  // namespace sp
