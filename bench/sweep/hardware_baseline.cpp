#include "bench/sweep/hardware_baseline.hpp"

#include <cstring>

#include "bench/support/exchange.hpp"

namespace fletch::bench {
namespace {

Batch repeat_copy(const Buffers& buffers, std::size_t bytes) {
  return repeat([buffers, bytes](std::size_t) { do_not_optimize(std::memcpy(buffers.recv, buffers.send, bytes)); });
}

/// The maximum number of bytes that any unit must write.
std::size_t get_received_bytes(const CaseSpec& spec) {
  switch (spec.call) {
    case Call::kAllgather:
    case Call::kAllgatherv:
    case Call::kAlltoall:
    case Call::kAlltoallv:
      return spec.bytes() * spec.get_team_size();
    default:
      return spec.bytes();
  }
}

Variant make_baseline(const CaseSpec& spec, const Buffers& buffers) {
  if (spec.is_one_sided()) {
    const bool single_atomic = !spec.is_put() && !spec.is_get() && spec.count == 1;
    const Batch run = single_atomic ? make_atomic_add_variant().run : repeat_copy(buffers, spec.bytes());
    return {.run = spec.get_team_rank() == 0 ? run : [](std::size_t) {}};
  }
  Variant variant = make_exchange_variant(0, SlotLayout::kPacked);
  variant.run = [run_exchanges = variant.run, copy = repeat_copy(buffers, get_received_bytes(spec)),
                 spec](std::size_t count) {
    constexpr std::size_t kCacheLine = 64;
    const std::size_t trips = spec.call == Call::kPingPong ? 2 : 1;
    run_exchanges(trips * count);
    copy(spec.bytes() > kCacheLine ? trips * count : 0);
  };
  return variant;
}

}  // namespace

std::optional<Variant> make_hardware_baseline(const CaseSpec& spec, const Buffers& buffers) {
  if (get_node_count() > 1 || is_oversubscribed() || spec.threads > 1 || !spec.moves_data()) {
    return std::nullopt;
  }
  Variant variant = make_baseline(spec, buffers);
  variant.name = "hardware";
  return variant;
}

}  // namespace fletch::bench
