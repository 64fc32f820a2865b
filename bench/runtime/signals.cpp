// Ping-pong of one word and a flag between the first unit and the last. The time is that of a round trip.

#include "bench/runtime/cases.hpp"

namespace fletch::bench {
namespace {

/// A mailbox is a word of data followed by its flag. Batches rotate through them, as cache lines differ in latency.
constexpr std::size_t kMailboxes = 32;
constexpr std::size_t kMailboxWords = 16;
constexpr std::size_t kMailboxBytes = kMailboxWords * sizeof(std::uint64_t);
constexpr std::size_t kFlagOffset = sizeof(std::uint64_t);

int get_peer_rank() { return get_unit_count() - 1 - get_rank(); }

/// `send(mailbox, n)` delivers n as data and then as flag. `await_flag(mailbox, n)` returns once the caller's flag is
/// n.
template <typename Send, typename Await>
Variant make_ping_pong(const std::string& name, double target, const std::uint64_t* local, Send send,
                       Await await_flag) {
  const bool is_initiator = get_rank() == 0;
  const bool participates = is_initiator || get_peer_rank() == 0;
  auto run_round_trips = [=, sent = std::uint64_t{0}, batch = std::size_t{0}](std::size_t count) mutable {
    const std::size_t mailbox = batch++ % kMailboxes;
    for (std::size_t i = 0; participates && i < count; ++i) {
      const std::uint64_t number = ++sent;
      if (is_initiator) {
        send(mailbox, number);
      }
      await_flag(mailbox, number);
      require(local[mailbox * kMailboxWords] == number, "ordering violated: the flag became visible before the data");
      if (!is_initiator) {
        send(mailbox, number);
      }
    }
  };
  return {.name = name, .run = run_round_trips, .target = target};
}

Variant make_signal_variant(const Allocation& memory) {
  auto send = [&memory, peer = get_peer_rank()](std::size_t mailbox, std::uint64_t number) {
    check_status(dartx_put_signal(memory.at(peer, mailbox * kMailboxBytes), &number, 1, kWordType,
                                  memory.at(peer, mailbox * kMailboxBytes + kFlagOffset), number, DART_OP_REPLACE));
  };
  auto await_flag = [&memory, me = get_rank()](std::size_t mailbox, std::uint64_t number) {
    check_status(dartx_wait_until(memory.at(me, mailbox * kMailboxBytes + kFlagOffset), DARTX_CMP_EQ, number,
                                  DARTX_WAIT_FOREVER, nullptr));
  };
  return make_ping_pong("", 0, memory.local(), send, await_flag);
}

Variant make_store_variant(const Window& window, double target) {
  auto send = [peer_words = window.get_mapped_address(get_peer_rank())](std::size_t mailbox, std::uint64_t number) {
    peer_words[mailbox * kMailboxWords] = number;
    std::atomic_ref(peer_words[mailbox * kMailboxWords + 1]).store(number, std::memory_order_release);
  };
  auto await_flag = [local_words = window.local()](std::size_t mailbox, std::uint64_t number) {
    spin_until(local_words[mailbox * kMailboxWords + 1], number);
  };
  return make_ping_pong("bare ping-pong", target, window.local(), send, await_flag);
}

Variant make_dart_flush_variant(const Allocation& memory, double target) {
  auto send = [&memory, peer = get_peer_rank()](std::size_t mailbox, std::uint64_t number) {
    for (const std::size_t offset : {std::size_t{0}, kFlagOffset}) {
      const dart_gptr_t word = memory.at(peer, mailbox * kMailboxBytes + offset);
      check_status(dart_put(word, &number, 1, kWordType, kWordType));
      check_status(dart_flush(word));
    }
  };
  auto await_flag = [&memory, me = get_rank()](std::size_t mailbox, std::uint64_t number) {
    for (std::uint64_t flag = 0; flag != number;) {
      check_status(
          dart_get_blocking(&flag, memory.at(me, mailbox * kMailboxBytes + kFlagOffset), 1, kWordType, kWordType));
    }
  };
  return make_ping_pong("DART put, flush, put, flush", target, memory.local(), send, await_flag);
}

Variant make_mpi_flush_variant(const Window& window, double target) {
  auto send = [&window, peer = get_peer_rank()](std::size_t mailbox, std::uint64_t number) {
    for (const std::size_t offset : {std::size_t{0}, kFlagOffset}) {
      MPI_Put(&number, 1, MPI_UINT64_T, peer, static_cast<MPI_Aint>(mailbox * kMailboxBytes + offset), 1, MPI_UINT64_T,
              window);
      MPI_Win_flush(peer, window);
    }
  };
  auto await_flag = [&window](std::size_t mailbox, std::uint64_t number) {
    while (std::atomic_ref(window.local()[mailbox * kMailboxWords + 1]).load() != number) {
      int found = 0;
      MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
      MPI_Win_sync(window);
    }
  };
  return make_ping_pong("MPI put, flush, put, flush", target, window.local(), send, await_flag);
}

void compare_ping_pong(Trial& trial) {
  constexpr std::size_t kBytes = kMailboxes * kMailboxBytes;
  constexpr double kTargetRatio = 1 / 1.5;
  const Allocation signaled(kBytes);
  if (is_single_node()) {
    const Window shared(kBytes, WindowKind::kShared);
    trial.compare(make_signal_variant(signaled), {make_store_variant(shared, 1.3)});
  } else {
    const Allocation flushed(kBytes);
    const Window window(kBytes);
    trial.compare(make_signal_variant(signaled),
                  {make_dart_flush_variant(flushed, kTargetRatio), make_mpi_flush_variant(window, kTargetRatio)});
  }
}

}  // namespace

void add_signal_cases() { register_case("signal/ping_pong", compare_ping_pong); }

}  // namespace fletch::bench
