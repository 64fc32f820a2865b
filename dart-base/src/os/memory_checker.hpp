#pragma once

#include <cstddef>
#include <span>

// Annotations for Valgrind's Memcheck and for AddressSanitizer. Both are detected at run time, so the library needs no
// special build.
namespace fletch {

bool is_running_on_valgrind();
bool is_memory_checker_active();

/// Whether Valgrind reports accesses to the inaccessible parts of `bytes`.
void set_access_reporting(std::span<std::byte> bytes, bool is_enabled);

/// Valgrind only; its leak scan skips inaccessible memory. AddressSanitizer would commit a shadow byte for every 8.
void set_accessible(std::span<std::byte> bytes, bool is_accessible);

/// Both checkers report an access to a poisoned range.
void set_poisoned(std::span<std::byte> bytes, bool is_poisoned);

}  // namespace fletch
