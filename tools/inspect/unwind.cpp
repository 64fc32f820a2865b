#include "tools/inspect/unwind.hpp"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <format>
#include <future>
#include <map>

#include "tools/inspect/process.hpp"
#include "tools/inspect/process_image.hpp"
#include "tools/inspect/thread_suspender.hpp"

namespace fletch::inspect {
namespace {

// Spinning ranks would compete for the CPU with symbolization, so they stay suspended for up to this long.
constexpr auto kMaxSuspendTimeForSymbols = std::chrono::seconds(1);

/// Symbolizes addresses. Each module is opened, and each offset resolved, once for all ranks.
class SymbolCache {
 public:
  /// Returns the location index of `address`. `image` belongs to process `pid`, which must still be suspended.
  size_t intern_address(int pid, ProcessImage& image, Dwarf_Addr address) {
    const ProcessImage::Location location = image.locate_address(address);
    auto module = modules_.find(location.module);
    if (module == modules_.end()) {
      ProcessImage& symbols = images_.try_emplace(pid, pid, ProcessImage::Purpose::kSymbols).first->second;
      module = modules_.emplace(location.module, Module{&symbols, address - location.offset, {}}).first;
    }
    const auto [entry, is_new] = module->second.locations.try_emplace(location.offset, locations_.size());
    if (is_new) locations_.push_back({module->second.image, module->second.start + location.offset, {}});
    return entry->second;
  }

  const Stack& get_frames(size_t index) {
    CachedLocation& location = locations_[index];
    if (location.frames.empty()) {
      for (Frame& frame : location.image->symbolize_address(location.address))
        location.frames.push_back(add_frame(std::move(frame)));
    }
    return location.frames;
  }

  int add_frame(Frame frame) {
    frames_.push_back(std::move(frame));
    return static_cast<int>(frames_.size()) - 1;
  }

  std::vector<Frame> take_frames() { return std::move(frames_); }

 private:
  struct Module {
    ProcessImage* image;
    Dwarf_Addr start;
    std::map<Dwarf_Addr, size_t> locations;
  };
  struct CachedLocation {
    ProcessImage* image;
    Dwarf_Addr address;
    Stack frames;
  };

  std::map<int, ProcessImage> images_;
  std::map<std::string, Module> modules_;
  std::vector<CachedLocation> locations_;
  std::vector<Frame> frames_;
};

struct ThreadTrace {
  Rank* rank;
  int thread;
  std::vector<size_t> locations = {};  ///< Innermost first.
};

std::vector<ThreadTrace> list_threads(const std::vector<Rank*>& ranks, bool all_threads) {
  std::vector<ThreadTrace> traces;
  for (Rank* rank : ranks) {
    traces.push_back({rank, rank->pid});
    if (!all_threads) continue;
    for (const int thread : list_numeric_entries(std::format("/proc/{}/task", rank->pid))) {
      if (thread != rank->pid) traces.push_back({rank, thread});
    }
  }
  return traces;
}

void walk_stacks(std::vector<ThreadTrace>& traces, const ThreadSuspender& suspender, SymbolCache& symbols) {
  std::optional<ProcessImage> image;
  for (ThreadTrace& trace : traces) {
    const int pid = trace.rank->pid;
    if (trace.thread == pid) image.emplace(pid, ProcessImage::Purpose::kUnwinding);
    std::string failure = suspender.get_error(trace.thread);
    if (failure.empty()) {
      for (const Dwarf_Addr address : image->unwind_thread(trace.thread, kMaxStackDepth)) {
        trace.locations.push_back(symbols.intern_address(pid, *image, address));
      }
      if (trace.locations.empty()) failure = std::format("cannot be unwound: {}", dwfl_errmsg(-1));
    }
    if (trace.thread == pid) trace.rank->stack_error = failure;
  }
}

std::vector<Frame> trace_ranks(const std::vector<Rank*>& ranks, bool all_threads) {
  std::vector<ThreadTrace> traces = list_threads(ranks, all_threads);
  std::vector<int> threads;
  threads.reserve(traces.size());
  for (const ThreadTrace& trace : traces) threads.push_back(trace.thread);

  ThreadSuspender suspender(threads);
  SymbolCache symbols;
  walk_stacks(traces, suspender, symbols);
  const auto resume_time = std::chrono::steady_clock::now() + kMaxSuspendTimeForSymbols;
  for (const ThreadTrace& trace : traces) {
    if (trace.locations.empty()) continue;
    Stack& stack = trace.rank->stacks.emplace_back();
    if (trace.locations.size() >= kMaxStackDepth) stack.push_back(symbols.add_frame({"(outer frames left out)"}));
    for (auto location = trace.locations.rbegin(); location != trace.locations.rend(); ++location) {
      if (std::chrono::steady_clock::now() > resume_time) suspender.resume_threads();
      const Stack& frames = symbols.get_frames(*location);
      stack.insert(stack.end(), frames.begin(), frames.end());
    }
  }
  return symbols.take_frames();
}

}  // namespace

void use_local_debug_files_only() { unsetenv("DEBUGINFOD_URLS"); }

std::vector<Frame> unwind_ranks(const std::vector<Rank*>& ranks, bool all_threads) {
  const ScopedSignalMask guard = block_stop_signals();
  // A tracee that stops after the timeout is detached only when its tracer thread exits, so use a temporary thread.
  return std::async(std::launch::async, trace_ranks, std::cref(ranks), all_threads).get();
}

}  // namespace fletch::inspect
