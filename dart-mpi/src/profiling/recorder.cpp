#include "dart-mpi/src/profiling/recorder.hpp"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <numeric>
#include <system_error>

#include "dart-base/src/util/log.hpp"

namespace fletch {
namespace {

constexpr int kClockRoundTrips = 8;
constexpr size_t kEventsPerMessage = 4096;

int get_thread_index() {
  static std::atomic<int> threads_seen = 0;
  thread_local const int index = threads_seen++;
  return index;
}

/// Passes a unit's trace to `consume` in chunks, which bounds the memory for text.
template <typename Take>
void for_each_trace_piece(int unit, std::span<const TraceEvent> events, int64_t clock_shift_ns, Take consume) {
  consume(format_trace_unit(unit));
  for (size_t first = 0; first < events.size(); first += kEventsPerMessage) {
    const size_t count = std::min(kEventsPerMessage, events.size() - first);
    consume(format_trace_events(unit, events.subspan(first, count), clock_shift_ns));
  }
}

/// A program may start and end the runtime many times. Its trace covers them all.
bool was_trace_started(const std::string& path) {
  static std::atomic<size_t> last_path_hash = 0;
  const size_t hash = std::hash<std::string>()(path);
  return last_path_hash.exchange(hash) == hash;
}

}  // namespace

/// A communicator of its own keeps these messages apart from any that the program left unreceived.
class Recorder::ReportCommunicator {
 public:
  explicit ReportCommunicator(Job& job) : progress_engine_(job.progress_engine()) {
    MPI_Request request = MPI_REQUEST_NULL;
    check_mpi(MPI_Comm_idup(job.comm(), comm_.out(), &request), "MPI_Comm_idup");
    progress_engine_.await(request);
  }

  void send_word(int to, uint64_t word) const { send_bytes(to, &word, sizeof word); }

  uint64_t receive_word(int from) const {  // NOLINT(modernize-use-nodiscard)
    uint64_t word = 0;
    receive_bytes(from, &word, sizeof word);
    return word;
  }

  /// Sends the length first, so that the receiver can post its receives.
  void send(int to, const std::string& text) const {
    send_word(to, text.size());
    if (!text.empty()) send_bytes(to, text.data(), text.size());
  }

  [[nodiscard]] std::string receive(int from) const {
    std::string text(receive_word(from), '\0');
    if (!text.empty()) receive_bytes(from, text.data(), text.size());
    return text;
  }

  [[nodiscard]] std::vector<uint64_t> reduce_to_root(const std::vector<uint64_t>& values, MPI_Op op) const {
    std::vector<uint64_t> result(values.size());
    MPI_Request request = MPI_REQUEST_NULL;
    check_mpi(MPI_Ireduce(values.data(), result.data(), static_cast<int>(values.size()), MPI_UINT64_T, op, 0,
                          comm_.get(), &request),
              "MPI_Ireduce");
    progress_engine_.await(request);
    return result;
  }

 private:
  void send_bytes(int to, const void* data, size_t bytes) const {
    MPI_Request request = MPI_REQUEST_NULL;
    check_mpi(MPI_Issend(data, static_cast<int>(bytes), MPI_BYTE, to, 0, comm_.get(), &request), "MPI_Issend");
    progress_engine_.await(request);
  }

  void receive_bytes(int from, void* data, size_t bytes) const {
    MPI_Request request = MPI_REQUEST_NULL;
    check_mpi(MPI_Irecv(data, static_cast<int>(bytes), MPI_BYTE, from, 0, comm_.get(), &request), "MPI_Irecv");
    progress_engine_.await(request, {.kind = WaitKind::kReceive, .peer = from});
  }

  ProgressEngine& progress_engine_;
  Comm comm_;
};

Recorder::Recorder(Job& job)
    : job_(job), profile_(job.settings().profile), trace_path_(job.settings().trace), started_ns_(get_monotonic_ns()) {}

void Recorder::record(const char* call, uint64_t start_ns, uint64_t end_ns, uint64_t bytes, bool off_node) noexcept {
  const std::lock_guard guard(mutex_);
  try {
    if (profile_) totals_[call][off_node ? 1 : 0] += {.calls = 1, .bytes = bytes, .ns = end_ns - start_ns};
    if (trace_path_.empty()) return;
    if (events_.size() < kMaxTraceEvents) {
      events_.push_back({call, start_ns, end_ns, bytes, get_thread_index(), off_node});
    } else {
      ++lost_events_;
    }
  } catch (const std::bad_alloc&) {
    ++lost_events_;
  }
}

void Recorder::finish() {
  const ReportCommunicator communicator(job_);
  const std::lock_guard guard(mutex_);
  if (profile_) report_profile(communicator);
  if (trace_path_.empty()) return;
  const uint64_t lost = communicator.reduce_to_root({lost_events_}, MPI_SUM).front();
  if (job_.me() != 0) return send_trace(communicator);
  write_trace(communicator);
  if (lost > 0)
    job_.settings().log(LogLevel::kWarn, "the trace holds each unit's first {} calls; {} later ones are left out",
                        kMaxTraceEvents, lost);
}

void Recorder::report_profile(const ReportCommunicator& communicator) {
  const int unit = job_.me();
  const int size = job_.size();
  std::vector<uint64_t> by_peer = job_.status_publisher().get_wait_ns_by_peer();  // Before the waits below add to it.
  Profile profile;
  profile.elapsed_ns = get_monotonic_ns() - started_ns_;
  for (const auto& [call, totals] : totals_) {
    for (const bool off_node : {false, true}) {
      if (const CallTotals& sum = totals[off_node ? 1 : 0]; sum.calls > 0) profile.calls[{call, off_node}] += sum;
    }
  }
  for (int distance = 1; distance < size; distance *= 2) {
    if ((unit & distance) != 0) {
      communicator.send(unit - distance, serialize_calls(profile.calls));
      break;
    }
    if (unit + distance < size) merge_serialized_calls(communicator.receive(unit + distance), profile.calls);
  }

  std::vector<uint64_t> waiting(static_cast<size_t>(size));
  waiting[static_cast<size_t>(unit)] = std::accumulate(by_peer.begin(), by_peer.end(), uint64_t{0});
  by_peer.pop_back();
  profile.waited_for_ns = communicator.reduce_to_root(by_peer, MPI_MAX);
  profile.waiting_ns = communicator.reduce_to_root(waiting, MPI_MAX);
  if (unit == 0) std::fputs(format_profile(profile).c_str(), stderr);
}

void Recorder::write_trace(const ReportCommunicator& communicator) {
  TraceFile file(trace_path_, was_trace_started(trace_path_));
  for_each_trace_piece(0, events_, 0, [&](const std::string& piece) { file.write(piece); });
  for (int unit = 1; unit < job_.size(); ++unit) {
    for (int trip = 0; trip < kClockRoundTrips; ++trip) {
      communicator.receive_word(unit);
      communicator.send_word(unit, get_monotonic_ns());
    }
    for (std::string piece; !(piece = communicator.receive(unit)).empty();) file.write(piece);
  }
  if (const std::error_code error = file.close()) {
    print_message("cannot write DART_TRACE='{}': {}", trace_path_, error.message());
  }
}

void Recorder::send_trace(const ReportCommunicator& communicator) {
  ClockOffsetEstimator shift;
  for (int trip = 0; trip < kClockRoundTrips; ++trip) {
    const uint64_t sent_ns = get_monotonic_ns();
    communicator.send_word(0, 0);
    const uint64_t reference_ns = communicator.receive_word(0);
    shift.add_round_trip(sent_ns, reference_ns, get_monotonic_ns());
  }
  for_each_trace_piece(job_.me(), events_, shift.get_offset_ns(),
                       [&](const std::string& piece) { communicator.send(0, piece); });
  communicator.send(0, "");
}

}  // namespace fletch
