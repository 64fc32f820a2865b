#pragma once

#include <dash/dart/if/dartx/reply_collector.hpp>

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

namespace dartx {

/// kBlock gives each rank ceil(size / team size) consecutive elements; kCyclic gives element i to rank i % team size.
enum class Distribution { kBlock, kCyclic };

namespace detail {

/// Divides by a fixed number with a multiplication.
class Divisor {
 public:
  struct Result {
    std::uint64_t quotient;
    std::uint64_t remainder;
  };

  explicit Divisor(std::uint64_t value) : value_(value), reciprocal_(UINT64_MAX / value) {}

  /// The estimate from the reciprocal is at most 1 too low.
  [[nodiscard]] Result divide(std::uint64_t dividend) const {
    const auto estimate = static_cast<std::uint64_t>(__extension__(unsigned __int128) dividend * reciprocal_ >> 64);
    const std::uint64_t quotient = estimate + (dividend - estimate * value_ >= value_ ? 1 : 0);
    return {quotient, dividend - quotient * value_};
  }
  [[nodiscard]] std::uint64_t value() const { return value_; }

 private:
  std::uint64_t value_;
  std::uint64_t reciprocal_;
};

template <typename T>
constexpr bool is_valid_operation(Op op) {
  const bool is_arithmetic = op == Op::kMin || op == Op::kMax || op == Op::kSum || op == Op::kProduct;
  return op == Op::kReplace || std::integral<T> || (std::floating_point<T> && is_arithmetic);
}

/// Requires `is_valid_operation<T>(op)`.
template <typename T>
T apply_operation(Op op, const T& element, const T& operand) {
  if constexpr (std::integral<T>) {
    // Sums and products wrap around, as those of atomics do.
    using Unsigned = std::conditional_t<(sizeof(T) > sizeof(std::uint64_t)), T, std::uint64_t>;
    switch (op) {
      case Op::kSum:
        return static_cast<T>(static_cast<Unsigned>(element) + static_cast<Unsigned>(operand));
      case Op::kProduct:
        return static_cast<T>(static_cast<Unsigned>(element) * static_cast<Unsigned>(operand));
      case Op::kBitAnd:
        return static_cast<T>(element & operand);
      case Op::kBitOr:
        return static_cast<T>(element | operand);
      case Op::kBitXor:
        return static_cast<T>(element ^ operand);
      case Op::kAnd:
        return static_cast<T>(element != T() && operand != T());
      case Op::kOr:
        return static_cast<T>(element != T() || operand != T());
      case Op::kXor:
        return static_cast<T>((element != T()) != (operand != T()));
      default:
        break;
    }
  } else if constexpr (std::floating_point<T>) {
    if (op == Op::kSum || op == Op::kProduct) {
      return op == Op::kSum ? element + operand : element * operand;
    }
  }
  if constexpr (std::is_arithmetic_v<T>) {
    if (op != Op::kReplace) {
      return op == Op::kMin ? std::min(element, operand) : std::max(element, operand);
    }
  }
  return operand;
}

}  // namespace detail

/// `size` zeroed elements, spread over a team.
template <typename T>
  requires Plain<T> && Serializable<T>
class DistributedArray {
 public:
  using Indices = std::span<const std::size_t>;

  /// All members pass the same `size` and `distribution`.
  DistributedArray(TeamView team, std::size_t size, Distribution distribution = Distribution::kBlock)
      : team_(team),
        size_(check_shape(team, size, distribution)),
        is_cyclic_(distribution == Distribution::kCyclic),
        divisor_(is_cyclic_ ? team.size() : (std::max<std::size_t>(size, 1) - 1) / team.size() + 1),
        storage_(team, get_local_size(team.rank())),
        mapped_parts_(map_parts()),
        replies_(team),
        read_(team, [this](Address address,
                           std::uint32_t position) { replies_.reply(get_tag(address), position, get_own(address)); }),
        update_(team, [this](Address address,
                             const T& operand) { apply(static_cast<Op>(get_tag(address)), address, operand); }),
        fetch_(team, [this](Address address, std::uint32_t position, std::uint8_t op, const T& operand) {
          replies_.reply(get_tag(address), position, get_own(address));
          apply(static_cast<Op>(op), address, operand);
        }) {}

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  /// The rank that stores element `index`.
  [[nodiscard]] int get_owner(std::size_t index) const { return locate(check_index(index)).rank; }
  /// The caller's own elements, in ascending order of index.
  [[nodiscard]] std::span<T> local() const noexcept { return storage_.local(); }
  /// The index of `local()[offset]`.
  [[nodiscard]] std::size_t get_global_index(std::size_t offset) const noexcept {
    const auto rank = static_cast<std::size_t>(team_.rank());
    return is_cyclic_ ? offset * divisor_.value() + rank : rank * divisor_.value() + offset;
  }

  // One-sided, complete on return and not atomic. On the caller's node they are a plain load or store.

  [[nodiscard]] T get(std::size_t index) const {
    const auto [rank, offset] = locate(check_index(index));
    const T* part = mapped_parts_[rank];
    return part != nullptr ? part[offset] : storage_.at(rank, offset).get();
  }
  void set(std::size_t index, const T& value) const {
    const auto [rank, offset] = locate(check_index(index));
    if (T* part = mapped_parts_[rank]) {
      part[offset] = value;
    } else {
      storage_.at(rank, offset).put(value);
    }
  }

  // Remote calls, so the owners must be running handlers. The ranges of one call have equal sizes.

  /// Reads the elements into `results`. Complete on return.
  void gather(Indices indices, std::span<T> results) {
    check_indices(indices, results.size());
    replies_.collect(results, [&](std::size_t first, std::uint32_t count) {
      for (std::uint32_t position = 0; position < count; position += kGatherBlockSize) {
        gather_block(&indices[first], &results[first], position, std::min(count, position + kGatherBlockSize));
      }
    });
  }

  /// Replaces the elements. Complete at the next rpc_barrier.
  void scatter(Indices indices, std::span<const T> values) { update(indices, values, Op::kReplace); }

  /// Combines each value into its element, atomically against all of `scatter`, `update` and `fetch`. Complete at the
  /// next rpc_barrier. Types other than numbers allow only kReplace.
  void update(Indices indices, std::span<const T> values, Op op) {
    check_indices(indices, values.size());
    check_operation(op);
    for (std::size_t index = 0; index < indices.size(); ++index) {
      const auto [rank, offset] = locate(indices[index]);
      update_.send(rank, make_address(offset, static_cast<int>(op)), values[index]);
    }
  }

  /// As `update`, but complete on return, and stores each element's previous value in `results`.
  void fetch(Indices indices, std::span<const T> values, Op op, std::span<T> results) {
    check_indices(indices, values.size());
    check_indices(indices, results.size());
    check_operation(op);
    replies_.collect(results, [&](std::size_t first, std::uint32_t count) {
      for (std::uint32_t position = 0; position < count; ++position) {
        const auto [rank, offset] = locate(indices[first + position]);
        fetch_.send(rank, make_address(offset, team_.rank()), position, static_cast<std::uint8_t>(op),
                    values[first + position]);
        replies_.record_request();
      }
    });
  }

 private:
  struct Location {
    int rank;
    std::size_t offset;
  };

  /// An offset in a part, above a tag that is a rank or an Op.
  using Address = std::uint64_t;
  static constexpr int kTagBits = 23;
  static constexpr std::uint32_t kGatherBlockSize = 256;

  static Address make_address(std::size_t offset, int tag) { return offset << kTagBits | static_cast<Address>(tag); }
  static int get_tag(Address address) { return static_cast<int>(address & ((1 << kTagBits) - 1)); }
  [[nodiscard]] T& get_own(Address address) const { return local()[address >> kTagBits]; }
  void apply(Op op, Address address, const T& operand) const {
    get_own(address) = detail::apply_operation(op, get_own(address), operand);
  }

  /// Partitions the positions [`begin`, `end`) without a branch, since whether an index is on the node is
  /// unpredictable.
  void gather_block(const std::size_t* indices, T* results, std::uint32_t begin, std::uint32_t end) {
    struct Request {
      std::size_t offset;
      int rank;
      std::uint32_t position;
    };
    std::array<Request, kGatherBlockSize> requests;
    std::size_t mapped_end = 0;
    std::size_t remote_begin = requests.size();
    for (std::uint32_t position = begin; position < end; ++position) {
      const auto [rank, offset] = locate(indices[position]);
      const std::size_t is_mapped = mapped_parts_[rank] != nullptr ? 1 : 0;
      requests[mapped_end] = {offset, rank, position};
      requests[remote_begin - 1] = {offset, rank, position};
      mapped_end += is_mapped;
      remote_begin -= 1 - is_mapped;
    }
    for (const Request& request : std::span(requests).first(mapped_end)) {
      results[request.position] = mapped_parts_[request.rank][request.offset];
    }
    for (const Request& request : std::span(requests).subspan(remote_begin)) {
      read_.send(request.rank, make_address(request.offset, team_.rank()), request.position);
      replies_.record_request();
    }
  }

  static std::size_t check_shape(TeamView team, std::size_t size, Distribution distribution) {
    const auto kind = static_cast<std::size_t>(distribution);
    const std::array<std::size_t, 4> own{size, kind, ~size, ~kind};
    std::array<std::size_t, 4> maxima{};
    team.barrier();  // Unlike the allreduce, this serves the calls that other members may still wait for.
    check(dart_allreduce(own.data(), maxima.data(), own.size(), kBasicType<std::size_t>, DART_OP_MAX, team.id()));
    if (maxima != own) {
      throw Error(DART_ERR_INVAL, "dartx::DistributedArray: size=" + std::to_string(size) +
                                      " or distribution differs from another member's");
    }
    return size;
  }

  [[nodiscard]] std::size_t get_local_size(std::size_t rank) const {
    const std::size_t step = divisor_.value();
    return is_cyclic_ ? size_ / step + (rank < size_ % step ? 1 : 0)
                      : std::min(step, size_ - std::min(size_, rank * step));
  }

  [[nodiscard]] std::vector<T*> map_parts() const {
    std::vector<T*> parts(team_.size());
    for (int rank = 0; rank < team_.size(); ++rank) {
      if (get_local_size(rank) != 0) {
        parts[rank] = GlobalSpan<T>(storage_.at(rank), get_local_size(rank)).direct().data();
      }
    }
    return parts;
  }

  [[nodiscard]] Location locate(std::size_t index) const {
    const auto [quotient, remainder] = divisor_.divide(index);
    return is_cyclic_ ? Location{static_cast<int>(remainder), quotient}
                      : Location{static_cast<int>(quotient), remainder};
  }

  std::size_t check_index(std::size_t index) const {
    if (index >= size_) [[unlikely]] {
      detail::throw_size_error("dartx::DistributedArray", "index", index, "is not below the size", size_);
    }
    return index;
  }

  /// Runs before any element is accessed, so that a bad list changes nothing.
  void check_indices(Indices indices, std::size_t range_size) const {
    if (indices.size() != range_size) {
      detail::throw_size_error("dartx::DistributedArray", "indices.size()", indices.size(),
                               "differs from the number of values or results,", range_size);
    }
    for (const std::size_t index : indices) {
      check_index(index);
    }
  }

  static void check_operation(Op op) {
    if (!detail::is_valid_operation<T>(op)) {
      throw Error(DART_ERR_INVAL, "dartx::DistributedArray: op=" + std::to_string(static_cast<int>(op)) +
                                      " does not apply to the element type");
    }
  }

  TeamView team_;
  std::size_t size_;
  bool is_cyclic_;
  detail::Divisor divisor_;  // The team size if cyclic, and otherwise the block size.
  Allocation<T> storage_;
  std::vector<T*> mapped_parts_;  // By rank; null on other nodes.
  detail::ReplyCollector<T> replies_;
  Rpc<void(Address, std::uint32_t)> read_;
  Rpc<void(Address, T)> update_;
  Rpc<void(Address, std::uint32_t, std::uint8_t, T)> fetch_;
};

}  // namespace dartx
