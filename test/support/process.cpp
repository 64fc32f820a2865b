#include "test/support/process.hpp"

#include <chrono>
#include <filesystem>
#include <format>
#include <fstream>
#include <stdexcept>
#include <thread>

namespace fletch::test {

std::int64_t read_proc_field(const std::string& path, const std::string& field) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(field + ":")) {
      return std::stoll(line.substr(field.size() + 1));
    }
  }
  throw std::runtime_error(std::format("field '{}' not found in {}", field, path));
}

std::int64_t get_resident_bytes() { return read_proc_field("/proc/self/status", "VmRSS") * 1024; }
std::int64_t get_thread_count() { return read_proc_field("/proc/self/status", "Threads"); }
std::size_t get_total_memory_bytes() { return read_proc_field("/proc/meminfo", "MemTotal") * kKiB; }

std::int64_t get_descriptor_count() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), std::filesystem::directory_iterator());
}

void sleep_ms(int milliseconds) { std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds)); }

}  // namespace fletch::test
