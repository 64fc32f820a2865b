#include "dart-base/src/shm/call_history.hpp"

#include "dart-base/src/util/assert.hpp"

namespace fletch {
namespace {

template <typename Value>
Value load_history_words(const CallHistory::Word* words) {
  std::array<std::uint64_t, sizeof(Value) / sizeof(CallHistory::Word)> copy{};
  for (std::uint64_t& word : copy) word = (words++)->load(std::memory_order_acquire);
  return std::bit_cast<Value>(copy);
}

}  // namespace

void CallHistory::Snapshot::read(std::span<const Word> words) noexcept {
  const std::uint32_t capacity = get_capacity(words);
  // Within an epoch, entries are only appended.
  do {
    state_ = words[0].load(std::memory_order_acquire);
    stored_count_ = std::min<std::uint64_t>((state_ & kMaxCount) + ((state_ & kInStep) != 0 ? 1 : 0), capacity);
    for (std::size_t index = 0; index < stored_count_; ++index)
      calls_[index] = load_history_words<CollectiveDescriptor>(&words[get_entry_word(index)]);
    if ((state_ & kFailed) != 0) failure_ = load_history_words<ArgumentCheckResult>(&words[get_entry_word(capacity)]);
  } while (words[0].load(std::memory_order_acquire) >> kEpochShift != state_ >> kEpochShift);
}

std::optional<std::uint64_t> CallHistory::Snapshot::get_call_count(std::uint64_t epoch) const {
  if ((epoch << kEpochShift ^ state_) >> kEpochShift != 0) return std::nullopt;
  return state_ & kMaxCount;
}

std::span<const CollectiveDescriptor> CallHistory::Snapshot::get_calls(std::uint64_t epoch) const {
  return std::span(calls_).first(get_call_count(epoch) ? stored_count_ : 0);
}

const ArgumentCheckResult* CallHistory::Snapshot::find_failure(std::uint64_t epoch) const {
  return get_call_count(epoch) && (state_ & kFailed) != 0 ? &failure_ : nullptr;
}

void CallHistory::record_failure(const ArgumentCheckResult& failure, bool is_permanent) noexcept {
  FLETCH_ASSERT(is_enabled() && !failure.is_consistent());
  if (has_failed() && !is_permanent) return;
  Word* target = &words_[get_entry_word(capacity_)];
  for (const std::uint64_t word : std::bit_cast<std::array<std::uint64_t, kFailureWords>>(failure))
    (target++)->store(word, std::memory_order_release);
  flags_ = is_permanent ? kFailed | kPermanent : kFailed;
  publish_state(0);
}

ArgumentCheckResult CallHistory::get_failure() const noexcept {
  FLETCH_ASSERT(has_failed());
  return load_history_words<ArgumentCheckResult>(&words_[get_entry_word(capacity_)]);
}

CollectiveDescriptor CallHistory::get_call(std::uint64_t index) const noexcept {
  FLETCH_ASSERT(is_enabled());
  return load_history_words<CollectiveDescriptor>(&words_[get_entry_word(std::min<std::size_t>(index, capacity_ - 1))]);
}

std::optional<ArgumentCheckResult> CallHistory::find_mismatch(std::uint64_t count, int own_unit, const Snapshot& peer,
                                                              int peer_unit) const noexcept {
  const std::span peer_calls = peer.get_calls(epoch_);
  for (std::size_t index = 0; index < std::min<std::size_t>(count, peer_calls.size()); ++index) {
    if (get_call(index) != peer_calls[index])
      return ArgumentCheckResult::from_pair({get_call(index), own_unit}, {peer_calls[index], peer_unit});
  }
  const ArgumentCheckResult* failure = peer.find_failure(epoch_);
  return failure != nullptr ? std::optional(*failure) : std::nullopt;
}

}  // namespace fletch
