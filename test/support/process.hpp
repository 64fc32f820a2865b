#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

// Process and system statistics from /proc.
namespace fletch::test {

constexpr std::size_t kKiB = 1024;
constexpr std::size_t kMiB = 1024 * kKiB;
constexpr std::size_t kGiB = 1024 * kMiB;

/// The number after `field` and a colon in a file such as /proc/self/status.
std::int64_t read_proc_field(const std::string& path, const std::string& field);

std::int64_t get_resident_bytes();
std::int64_t get_thread_count();
std::int64_t get_descriptor_count();
std::size_t get_total_memory_bytes();

void sleep_ms(int milliseconds);

}  // namespace fletch::test
