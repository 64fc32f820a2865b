#include "dart-mpi/src/runtime.hpp"

#include <array>

#include "dart-base/src/os/membarrier.hpp"
#include "dart-mpi/src/collective/checked_allreduce.hpp"
#include "dart-mpi/src/mpi/workarounds.hpp"

namespace fletch {

Runtime::Runtime(const MpiResources& mpi_resources, Settings settings)
    : AddressSpace(mpi_resources, std::move(settings)), messages(job) {
  BiasedSpinLock::bias_to_this_thread(register_membarrier());
  job.progress_engine().add_progress_callback([this] { window.send_buffered(); }, background_error);
  job.progress_engine().add_progress_callback([this] { pending.advance(); }, background_error);
  if (!job.is_single_node())
    job.progress_engine().add_progress_callback([this] { collectives.history_service.poll(); }, background_error);
  if (job.settings().profile || !job.settings().trace.empty()) recorder.emplace(job);
  if (!job.is_single_node()) job.run_collectively_checked([this] { start_progress_thread(); });
  if (job.settings().log_level >= LogLevel::kInfo) log_configuration();
}

void Runtime::start_progress_thread() {
  const Settings& settings = job.settings();
  if (settings.progress == ProgressMode::kOff) return;
  int level = MPI_THREAD_SINGLE;
  MPI_Query_thread(&level);
  if (level == MPI_THREAD_MULTIPLE) {
    progress.emplace(job.progress_engine());
  } else if (settings.progress == ProgressMode::kOn && job.me() == 0) {
    settings.log(LogLevel::kWarn,
                 "DART_PROGRESS=on needs MPI_THREAD_MULTIPLE; call MPI_Init_thread, or set "
                 "MPIR_CVAR_DEFAULT_THREAD_LEVEL=MPI_THREAD_MULTIPLE (MPICH) or OMPI_MPI_THREAD_LEVEL=3 (Open MPI)");
  }
}

void Runtime::log_configuration() {
  const Settings& settings = job.settings();
  const NodeMap& nodes = job.node_map();
  settings.log(LogLevel::kDebug, "unit {}: node={}, local_rank={}, local_units={}, node_memory_limit={}", job.me(),
               nodes.node_of(job.me()), nodes.local_rank(job.me()), nodes.local_peers().size(), memory.limit());
  if (job.me() != 0) return;
  int level = MPI_THREAD_SINGLE;
  MPI_Query_thread(&level);
  const char* progress_mode = progress                                  ? "one thread for each unit"
                              : job.is_single_node()                    ? "no thread (single node)"
                              : settings.progress == ProgressMode::kOff ? "no thread (DART_PROGRESS=off)"
                                                                        : "no thread (no MPI_THREAD_MULTIPLE)";
  print_message("job: units={}, nodes={}, switches={}", job.size(), nodes.node_count(), network.switches.size());
  print_message("MPI: {}; MPI_THREAD_MULTIPLE={}", get_mpi_library_name(), level == MPI_THREAD_MULTIPLE);
  print_message("MPI workarounds: {}", format_mpi_workarounds());
  print_message("progress: {}", progress_mode);
  print_message("one-sided operations: {}", heap_windows.get_description());
  print_message(
      "heaps: 2 for each unit, capacity={} bytes for teams and {} for dart_memalloc, node memory limit={} bytes",
      memory.heap_capacity(), memory.get_local_segment_size(), memory.limit());
}

void Runtime::shut_down() {
  progress.reset();  // First, because inside MPI_Finalize MPICH no longer takes its locks.
  rpc.begin_exit();
  const auto complete_operations = [&] {
    pending.drain_all();
    window.flush_all(Completion::kRemote);
  };
  complete_operations();
  const auto run_step = [&](CollectiveContext& context, const AllreduceArgs& args) {
    CheckedAllreduce allreduce(context, context.topology(), args);
    const auto done = [&] {
      messages.discard_unreceived();  // A unit may still be in a send that waits for this one.
      return allreduce.advance();
    };
    job.progress_engine().wait_until(done, [&] { return context.make_wait_reason(allreduce.get_awaited_unit()); });
    allreduce.throw_if_failed();
  };
  // As in dart_team_destroy. An error must not keep a team's members from the job's step.
  for (int id = DART_TEAM_ALL + 1; id < IdPool::kLimit; ++id) {
    Team* team = teams.table()[id];
    if (team == nullptr || !team->context().has_unchecked_calls()) continue;
    try {
      run_step(team->context(), {CollectiveDescriptor(Collective::kTeamDestroy)});
    } catch (...) {
      background_error.store_current_exception();
    }
  }
  // MPI may deliver a message after the allreduce that follows its send, so this repeats until none is in flight.
  CollectiveContext& job_context = teams.at(DART_TEAM_ALL).context();
  for (std::array<long, 3> counts{1}; counts != std::array<long, 3>{};) {
    RpcEngine::ExitCounts calls;
    if (rpc.has_channels()) {
      job_context.run_or_propagate_error(Collective::kExit, [&] {
        calls = rpc.advance_exit();
        complete_operations();  // Those that handlers have started.
      });
    }
    counts[0] = messages.unreceived_mpi_count() + collectives.history_service.get_unanswered_count();
    counts[1] = calls.in_flight;
    counts[2] = calls.unsent_channel_count;
    run_step(job_context, {CollectiveDescriptor(Collective::kExit), counts.data(), counts.data(), sizeof(counts),
                           find_reduction(DART_OP_SUM, DART_TYPE_LONG, counts.size())});
  }
  rpc.finish_exit();
  if (recorder) recorder->finish();
}

}  // namespace fletch
