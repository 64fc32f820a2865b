#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "dart-base/src/diagnostics/wait_reason.hpp"
#include "dart-base/src/group/unit_set.hpp"

// The data that one node reports about its ranks.
namespace fletch::inspect {

struct UnitWait {
  WaitKind kind = WaitKind::kMpi;
  std::string call;
  int team = -1;
  uint64_t sequence_number = 0;
  int peer = -1;
  int64_t tag = 0;
  UnitSet members = {};  ///< Empty if unknown.
  double seconds = 0;
  bool is_persistent = false;  ///< Present in both samples.
  uint64_t since_ns = 0;
};

struct UnitStatus {
  std::vector<UnitWait> waits = {};
  std::map<int, uint64_t> team_sequence_numbers = {};
  std::vector<std::pair<int, int64_t>> held_locks = {};  ///< Team and serial.
  uint64_t transition_count = 0;
  /// Between the samples, the unit started a collective, started or ended a wait, or acquired or released a lock.
  bool has_progressed = false;
};

struct Frame {
  std::string function;
  std::string file = {};
  int line = 0;
  std::string module = {};

  bool operator==(const Frame&) const = default;
};

/// Indices into a table of frames, outermost first.
using Stack = std::vector<int>;

struct Rank {
  // Identification.
  std::string job_key;  ///< Equal for the ranks of one job, on any node.
  std::string job_name;
  std::string launcher;
  std::string slurm_job;
  uint64_t fletch_job = 0;  ///< 0 unless it is a Fletch unit.
  int rank = 0;
  int size = 0;  ///< 0 if unknown.
  std::string host;
  int pid = 0;
  std::vector<int> ancestors;  ///< Known only on the node where the command runs.
  std::string identity;        ///< The same from every node and container that can see this process.
  int nesting = 0;             ///< How many PID namespaces lie between the observer and the process.
  std::string program;

  // Activity.
  std::string state;
  double elapsed_seconds = 0;
  double cpu_seconds = 0;
  double cpu_percent = 0;
  int64_t memory_bytes = 0;
  std::string binding;
  std::optional<UnitStatus> status;
  std::vector<Stack> stacks;  ///< The main thread's first.
  std::string stack_error;
};

struct Report {
  std::vector<Rank> ranks;
  std::vector<Frame> frames;
};

/// Selects what a node reports.
struct Request {
  double interval_seconds = 0;  ///< Time between the two samples; 0 takes one sample.
  bool include_status = false;
  std::vector<std::string> unwind_jobs = {};  ///< Keys of the jobs to unwind.
  std::string unwind_ranks = {};              ///< Such as "0-3,8". Empty for all.
  bool all_threads = false;
};

/// Both encodings are one line of ASCII. Decoding throws on anything else.
std::string encode_json(const Request& request);
std::string encode_json(const Report& report);
Request decode_request(const std::string& text);
Report decode_report(const std::string& text);

}  // namespace fletch::inspect
