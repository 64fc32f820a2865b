#include "dart-base/src/os/memory_checker.hpp"

#if __has_include(<valgrind/memcheck.h>)
#include <valgrind/memcheck.h>
#define FLETCH_HAS_VALGRIND
#endif

// Null unless the program has AddressSanitizer's runtime.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" [[gnu::weak]] void __asan_poison_memory_region(const volatile void* address, std::size_t size);
extern "C" [[gnu::weak]] void __asan_unpoison_memory_region(const volatile void* address, std::size_t size);
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace fletch {

#ifdef FLETCH_HAS_VALGRIND

bool is_running_on_valgrind() { return RUNNING_ON_VALGRIND != 0; }

void set_access_reporting(std::span<std::byte> bytes, bool is_enabled) {
  if (is_enabled) {
    VALGRIND_ENABLE_ADDR_ERROR_REPORTING_IN_RANGE(bytes.data(), bytes.size());
  } else {
    VALGRIND_DISABLE_ADDR_ERROR_REPORTING_IN_RANGE(bytes.data(), bytes.size());
  }
}

void set_accessible(std::span<std::byte> bytes, bool is_accessible) {
  if (is_accessible) {
    VALGRIND_MAKE_MEM_DEFINED(bytes.data(), bytes.size());  // Valgrind does not see other units' writes.
  } else {
    VALGRIND_MAKE_MEM_NOACCESS(bytes.data(), bytes.size());
  }
}

#else

bool is_running_on_valgrind() { return false; }
void set_access_reporting(std::span<std::byte> /*bytes*/, bool /*is_enabled*/) {}
void set_accessible(std::span<std::byte> /*bytes*/, bool /*is_accessible*/) {}

#endif

bool is_memory_checker_active() { return is_running_on_valgrind() || __asan_poison_memory_region != nullptr; }

void set_poisoned(std::span<std::byte> bytes, bool is_poisoned) {
  set_accessible(bytes, !is_poisoned);
  const auto annotate = is_poisoned ? __asan_poison_memory_region : __asan_unpoison_memory_region;
  if (annotate != nullptr) annotate(bytes.data(), bytes.size());
}

}  // namespace fletch
