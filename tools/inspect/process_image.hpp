#pragma once

#include <elfutils/libdwfl.h>

#include <memory>
#include <vector>

#include "tools/inspect/report.hpp"

namespace fletch::inspect {

/// The files that one process has mapped, as libdw sees them.
class ProcessImage {
 public:
  /// Unwinding needs no separate debug files, and loading them is most of the cost of a stack trace.
  enum class Purpose { kUnwinding, kSymbols };

  ProcessImage(int pid, Purpose purpose);
  ProcessImage(const ProcessImage&) = delete;
  ProcessImage& operator=(const ProcessImage&) = delete;

  /// Returns one address per frame, innermost first. The caller must have suspended `thread`.
  std::vector<Dwarf_Addr> unwind_thread(int thread, size_t max_frames);

  struct Location {
    std::string module;  ///< Identifies the file across processes. Empty if the address is in no file.
    Dwarf_Addr offset;
  };
  Location locate_address(Dwarf_Addr address);

  /// The function at `address`, then those inlined into it there.
  std::vector<Frame> symbolize_address(Dwarf_Addr address);

 private:
  int pid_;
  std::unique_ptr<Dwfl, void (*)(Dwfl*)> dwfl_;
};

}  // namespace fletch::inspect
