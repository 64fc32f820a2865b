#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <format>
#include <fstream>
#include <string>

namespace fletch {

/// A temporary directory that replaces the root of /proc, /sys and /dev.
class MockFileTree {
 public:
  MockFileTree() = default;
  MockFileTree(const MockFileTree&) = delete;
  MockFileTree& operator=(const MockFileTree&) = delete;
  ~MockFileTree() { std::filesystem::remove_all(root_); }

  void write_file(const std::string& path, const std::string& text) const {
    std::filesystem::create_directories(std::filesystem::path(root_ + path).parent_path());
    std::ofstream(root_ + path) << text << "\n";
  }

  [[nodiscard]] const std::string& root() const { return root_; }

 private:
  std::string root_ = std::format("{}fletch-root-{}", testing::TempDir(), getpid());
};

}  // namespace fletch
