// One-sided calls, locks and messages. If all calls succeed, the data must be correct; otherwise a repetition must
// work.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "test/fault_injection/injection_cases.hpp"
#include "test/fault_injection/injector.hpp"
#include "test/fault_injection/program.hpp"

namespace fletch::test {
namespace {

constexpr dart_datatype_t kWordType = DART_TYPE_ULONG;
using Words = std::vector<std::uint64_t>;

int get_previous_unit() { return (get_unit_id() + get_unit_count() - 1) % get_unit_count(); }
int get_next_unit() { return (get_unit_id() + 1) % get_unit_count(); }

/// Global memory that its team frees. Unit 0's predecessor is on another node, if there is one.
struct WordArray {
  WordArray(dart_team_t team, std::size_t count) {
    void* address = nullptr;
    CHECK(dart_team_memalloc_aligned(team, count, kWordType, &remote) == DART_OK);
    remote.unitid = get_unit_id();
    CHECK(dart_gptr_getaddr(remote, &address) == DART_OK);
    local = {static_cast<std::uint64_t*>(address), count};
    remote.unitid = get_previous_unit();
  }

  dart_gptr_t remote = DART_GPTR_NULL;
  std::span<std::uint64_t> local;
};

/// `transfer` writes `buffer` to the array or, if `is_read`, reads it from there. It returns whether its calls
/// succeeded.
InjectionCase make_transfer_case(const char* name, std::size_t count, bool is_read,
                                 const std::function<bool(dart_team_t, dart_gptr_t, Words&)>& transfer) {
  const auto run = [=](dart_team_t team) {
    const WordArray array(team, count);
    Words buffer(count);
    for (const std::uint64_t value : {41, 42}) {
      std::ranges::fill(buffer, is_read ? 0 : value);
      std::ranges::fill(array.local, is_read ? value : 0);
      CHECK(dart_barrier(team) == DART_OK);
      const bool is_ok =
          value == 41 ? INJECT(transfer(team, array.remote, buffer)) : transfer(team, array.remote, buffer);
      const bool is_flushed = dart_flush_all(array.remote) == DART_OK;
      CHECK(is_flushed || dart_flush_all(array.remote) == DART_OK);
      const bool is_ok_everywhere = count_units(!is_ok || (!is_flushed && value == 42)) == 0;
      CHECK(is_ok_everywhere || value == 41);
      CHECK(!is_ok_everywhere || (std::ranges::equal(buffer, array.local) && buffer[0] == value));
    }
  };
  return {name, run};
}

bool put_and_flush(dart_team_t /*team*/, dart_gptr_t remote, Words& buffer) {
  return dart_put(remote, buffer.data(), buffer.size(), kWordType, kWordType) == DART_OK &&
         dart_flush(remote) == DART_OK;
}

/// The barrier sends the buffered put in the background.
bool put_before_barrier(dart_team_t team, dart_gptr_t remote, Words& buffer) {
  const bool is_started = dart_put(remote, buffer.data(), buffer.size(), kWordType, kWordType) == DART_OK;
  return dart_barrier(team) == DART_OK && is_started && dart_flush(remote) == DART_OK;
}

bool put_scattered(dart_team_t /*team*/, dart_gptr_t remote, Words& buffer) {
  for (const int index : {0, 2, 1}) {
    dart_gptr_t target = remote;
    target.addr_or_offs.offset += index * sizeof(std::uint64_t);
    if (dart_put(target, buffer.data(), 1, kWordType, kWordType) != DART_OK) return false;
    if (index != 0 && dart_flush(remote) != DART_OK) return false;
  }
  return true;
}

bool get_blocking(dart_team_t /*team*/, dart_gptr_t remote, Words& buffer) {
  return dart_get_blocking(buffer.data(), remote, buffer.size(), kWordType, kWordType) == DART_OK;
}

bool get_before_barrier(dart_team_t team, dart_gptr_t remote, Words& buffer) {
  const bool is_started = dart_get(buffer.data(), remote, buffer.size(), kWordType, kWordType) == DART_OK;
  return dart_barrier(team) == DART_OK && is_started;
}

bool get_and_test(dart_team_t /*team*/, dart_gptr_t remote, Words& buffer) {
  dart_handle_t handle = DART_HANDLE_NULL;
  dart_ret_t code = dart_get_handle(buffer.data(), remote, buffer.size(), kWordType, kWordType, &handle);
  for (std::int32_t done = 0; code == DART_OK && done == 0;) code = dart_test(&handle, &done);
  return code == DART_OK;
}

bool accumulate_and_flush(dart_team_t /*team*/, dart_gptr_t remote, Words& buffer) {
  return dart_accumulate(remote, buffer.data(), buffer.size(), kWordType, DART_OP_SUM) == DART_OK &&
         dart_flush(remote) == DART_OK;
}

bool fetch_and_flush(dart_team_t /*team*/, dart_gptr_t remote, Words& buffer) {
  const std::uint64_t zero = 0;
  return dart_fetch_and_op(remote, &zero, buffer.data(), kWordType, DART_OP_SUM) == DART_OK &&
         dart_flush(remote) == DART_OK;
}

bool swap_and_flush(dart_team_t /*team*/, dart_gptr_t remote, Words& buffer) {
  const std::uint64_t zero = 0;
  return dart_compare_and_swap(remote, &zero, &zero, buffer.data(), kWordType) == DART_OK &&
         dart_flush(remote) == DART_OK;
}

bool put_with_signal(dart_team_t /*team*/, dart_gptr_t remote, Words& buffer) {
  dart_gptr_t signal = remote;
  signal.addr_or_offs.offset += sizeof(std::uint64_t);
  return dartx_put_signal(remote, buffer.data(), 1, kWordType, signal, buffer[0], DART_OP_SUM) == DART_OK &&
         dart_flush(remote) == DART_OK;
}

/// Each unit increments unit 0's counter under the lock, and repeats a call that fails.
void increment_under_lock(dart_team_t team, bool uses_try_acquire) {
  WordArray counter(team, 1);
  counter.remote.unitid = 0;
  dart_lock_t lock = DART_LOCK_NULL;
  CHECK(dart_team_lock_init(team, &lock) == DART_OK);
  for (std::int32_t acquired = 0; acquired == 0;) {
    if (uses_try_acquire) {
      INJECT(dart_lock_try_acquire(lock, &acquired));
    } else {
      acquired = INJECT(dart_lock_acquire(lock)) == DART_OK ? 1 : 0;
    }
  }
  std::uint64_t value = 0;
  CHECK(dart_get_blocking(&value, counter.remote, 1, kWordType, kWordType) == DART_OK);
  ++value;
  CHECK(dart_put_blocking(counter.remote, &value, 1, kWordType, kWordType) == DART_OK);
  CHECK(INJECT(dart_lock_release(lock)) == DART_OK);
  CHECK(dart_team_lock_destroy(&lock) == DART_OK);
  CHECK(get_unit_id() != 0 || counter.local[0] == static_cast<std::uint64_t>(get_unit_count()));
}

/// A send or receive that fails must have had no effect, so that the caller can repeat it.
void pass_message(std::size_t count) {
  static std::uint64_t round = 0;
  const Words sent(count, ++round);
  Words received(count);
  const auto send = [&] { return dart_send(sent.data(), count, kWordType, 1, get_next_unit()); };
  const auto receive = [&] { return dart_recv(received.data(), count, kWordType, 1, get_previous_unit()); };
  if (get_unit_id() == 0 && INJECT(send()) != DART_OK) CHECK(send() == DART_OK);
  if (INJECT(receive()) != DART_OK) CHECK(receive() == DART_OK);
  if (get_unit_id() != 0 && INJECT(send()) != DART_OK) CHECK(send() == DART_OK);
  CHECK(received == sent);
}

}  // namespace

std::vector<InjectionCase> make_one_sided_cases() {
  return {
      {"lock", [](dart_team_t team) { increment_under_lock(team, false); }},
      {"try_lock", [](dart_team_t team) { increment_under_lock(team, true); }},
      make_transfer_case("put", 1, false, put_and_flush),
      make_transfer_case("put_large", 40'000, false, put_and_flush),
      make_transfer_case("put_scattered", 3, false, put_scattered),
      make_transfer_case("put_barrier", 1, false, put_before_barrier),
      make_transfer_case("put_signal", 2, false, put_with_signal),
      make_transfer_case("get", 1, true, get_blocking),
      make_transfer_case("get_large", 40'000, true, get_blocking),
      make_transfer_case("get_barrier", 1, true, get_before_barrier),
      make_transfer_case("get_handle", 1, true, get_and_test),
      make_transfer_case("accumulate", 4, false, accumulate_and_flush),
      make_transfer_case("fetch", 1, true, fetch_and_flush),
      make_transfer_case("swap", 1, true, swap_and_flush),
      {"message", [](dart_team_t) { pass_message(1); }},
      {"message_large", [](dart_team_t) { pass_message(40'000); }},
  };
}

}  // namespace fletch::test
