#include "tensorrt/standard/faults.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "tensorrt/standard/logging.hpp"

namespace sp::tensorrt::faults {
namespace {

constexpr uint32_t kNoFaults = 0;

class Word;

struct AllWords {
  std::mutex mutex;  // never held while a word is destroyed
  std::vector<std::weak_ptr<Word>> live;
  std::map<int, uint32_t> left;  // by device: what destroyed contexts left untaken
};

AllWords& all_words() {
  static AllWords& all = *new AllWords;  // plugins may outlive this library's statics
  return all;
}

thread_local const void* current_owner = nullptr;

class Word {
 public:
  Word(const Device& place, const void* shared_by)
      : device(place),
        resources(shared_by),
        owner(current_owner),
        memory_(place.upload(&kNoFaults, sizeof kNoFaults)) {}
  Word(const Word&) = delete;
  Word& operator=(const Word&) = delete;

  ~Word() {
    const uint32_t untaken =
        for_device_ | guarded("the faults of a destroyed execution context cannot be read",
                              kNoFaults, [&] { return device.peek_faults(address()); });
    if (untaken == 0) return;
    guarded(kLibrary, false, [&] {
      const std::lock_guard lock(all_words().mutex);
      all_words().left[device.ordinal()] |= untaken;
      return true;
    });
    log_warning(kLibrary,
                "an execution context met bad data, and was destroyed before its "
                "faults were taken");
  }

  uint32_t* address() const { return static_cast<uint32_t*>(memory_.get()); }

  // Moves the bits to the host, where they wait if a later step fails.
  void collect(CUstream stream) {
    if (stream == nullptr) device.synchronize_all();
    const std::lock_guard lock(mutex_);
    const uint32_t bits = device.read_faults(address(), stream);
    for_owner_ |= bits;
    for_device_ |= bits;
    if (bits != 0) device.clear_faults(address(), bits, stream);
  }

  uint32_t take_for_owner() {
    const std::lock_guard lock(mutex_);
    for_device_ = 0;
    return std::exchange(for_owner_, 0);
  }

  uint32_t take_for_device() {
    const std::lock_guard lock(mutex_);
    return std::exchange(for_device_, 0);
  }

  const Device device;
  const void* const resources;
  const void* const owner;

 private:
  std::shared_ptr<void> memory_;
  std::mutex mutex_;
  uint32_t for_owner_ = 0;
  uint32_t for_device_ = 0;
};

template <class Predicate>
std::vector<std::shared_ptr<Word>> words_where(Predicate is_wanted) {
  std::vector<std::weak_ptr<Word>> live;
  {
    const std::lock_guard lock(all_words().mutex);
    live = all_words().live;
  }
  std::vector<std::shared_ptr<Word>> words;
  for (const std::weak_ptr<Word>& one : live) {
    if (auto word = one.lock(); word && is_wanted(*word)) words.push_back(std::move(word));
  }
  return words;
}

std::shared_ptr<Word> new_word(const Device& device, const void* resources) {
  auto word = std::make_shared<Word>(device, resources);
  const std::lock_guard lock(all_words().mutex);
  auto& live = all_words().live;
  const auto is_gone = [](const std::weak_ptr<Word>& one) { return one.expired(); };
  live.erase(std::remove_if(live.begin(), live.end(), is_gone), live.end());
  live.push_back(word);
  return word;
}

}  // namespace

void set_owner(const void* owner) noexcept { current_owner = owner; }

std::shared_ptr<uint32_t> word_for(const Device& device, const void* resources) {
  const auto shared = words_where([&](const Word& word) {
    return resources != nullptr && word.resources == resources &&
           (current_owner == nullptr || current_owner == word.owner);
  });
  const auto word = shared.empty() ? new_word(device, resources) : shared.back();
  return {word, word->address()};
}

std::optional<uint32_t> take_for_owner(const void* owner, CUstream stream) {
  const auto words = words_where([&](const Word& word) { return word.owner == owner; });
  if (words.empty()) return std::nullopt;
  for (const auto& word : words) word->collect(stream);
  uint32_t faults = 0;
  for (const auto& word : words) faults |= word->take_for_owner();
  return faults;
}

uint32_t take_for_device(const Device& device) {
  device.synchronize_all();
  const auto words =
      words_where([&](const Word& word) { return word.device.ordinal() == device.ordinal(); });
  for (const auto& word : words) word->collect(nullptr);
  uint32_t faults = 0;
  {
    const std::lock_guard lock(all_words().mutex);
    faults = std::exchange(all_words().left[device.ordinal()], 0);
  }
  for (const auto& word : words) faults |= word->take_for_device();
  return faults;
}

}  // namespace sp::tensorrt::faults
