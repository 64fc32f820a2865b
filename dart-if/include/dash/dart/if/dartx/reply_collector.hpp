#pragma once

#include <dash/dart/if/dartx_rpc.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace dartx::detail {

/// Stores the replies to many requests in a range, without a future for each. Created and destroyed collectively.
template <typename T>
class ReplyCollector {
 public:
  explicit ReplyCollector(TeamView team) : endpoint_(team, std::make_unique<Receiver>(*this)) {}
  ReplyCollector(const ReplyCollector&) = delete;
  ReplyCollector& operator=(const ReplyCollector&) = delete;

  /// Calls `request(first, count)` for consecutive ranges of `results`. For each `position` in [0, `count`), that
  /// either sets result `first + position`, or makes a send whose handler calls `reply` or `reply_with_failure`, and
  /// then `record_request`. Throws the first failure, once the replies for its range have arrived.
  template <typename Request>
  void collect(std::span<T> results, Request request) {
    constexpr std::size_t kMaxOutstanding = 1 << 18;  // Bounds the replies that an owner buffers for this unit.
    wait();  // Fails in a handler, and discards the replies to an interrupted call.
    failure_.reset();
    try {
      for (std::size_t first = 0; first < results.size(); first += kMaxOutstanding) {
        results_ = results.data() + first;
        request(first, static_cast<std::uint32_t>(std::min(kMaxOutstanding, results.size() - first)));
        wait();
        if (failure_) {
          throw Error(DART_ERR_OTHER, *failure_);
        }
      }
    } catch (...) {
      results_ = nullptr;
      throw;
    }
    results_ = nullptr;
  }

  void record_request() { ++outstanding_count_; }
  void reply(int rank, std::uint32_t position, const T& value) const {
    append_item(endpoint_, rank, kResult, position, to_wire(value));
  }
  void reply_with_failure(int rank, std::string_view message) const { append_item(endpoint_, rank, kFailure, message); }

 private:
  struct Receiver final : Endpoint {
    explicit Receiver(ReplyCollector& owner) : collector(owner) {}

    void run_items(int source, int kind, const char* cursor, std::size_t size) noexcept {
      std::int64_t reply_count = 0;
      for (const char* const end = cursor + size; cursor != end; ++reply_count) {
        try {
          kind == kResult ? collector.store_result(cursor)
                          : collector.record_failure(source, read_wire<std::string>(cursor));
        } catch (...) {
          collector.record_failure(source, get_exception_message());
        }
      }
      collector.outstanding_count_ -= reply_count;
      collector.is_complete_ = collector.outstanding_count_ == 0 ? 1 : 0;
    }

    ReplyCollector& collector;
  };

  /// Advances `cursor` before it can throw.
  void store_result(const char*& cursor) {
    const auto position = read_wire<std::uint32_t>(cursor);
    const Wire<T> wire = read_wire<T>(cursor);
    if (results_ != nullptr) [[likely]] {
      results_[position] = from_wire<T>(wire);
    }
  }

  void record_failure(int source, std::string_view message) {
    if (!failure_) {
      failure_ = "dartx: a request to rank " + std::to_string(source) + " failed: " + std::string(message);
    }
  }

  void wait() {
    is_complete_ = outstanding_count_ <= 0 ? 1 : 0;
    check(dartx_rpc_wait(endpoint_.handle(), -1, &is_complete_));
  }

  T* results_ = nullptr;
  std::int64_t outstanding_count_ = 0;  // A reply can run inside the send of its request, and make this -1.
  int is_complete_ = 1;
  std::optional<std::string> failure_;
  UniqueEndpoint endpoint_;
};

}  // namespace dartx::detail
