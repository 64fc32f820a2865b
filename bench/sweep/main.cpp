// Times every operation of Fletch against plain MPI, other libraries and the hardware's lower bound.

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <format>
#include <string_view>
#include <thread>

#include "bench/support/window.hpp"
#include "bench/sweep/backend.hpp"
#include "bench/sweep/hardware_baseline.hpp"
#include "bench/sweep/model.hpp"
#include "test/support/mpich_yield.hpp"

namespace fletch::bench {
namespace {

using Backends = std::vector<std::unique_ptr<Backend>>;

/// SIGALRM terminates a job that spends longer on one case, on initialization or on finalization.
constexpr unsigned kTimeoutSeconds = 30;

/// Fletch's C interface comes first.
Backends load_backends() {
  Backends backends;
  for (const char* path : {SWEEP_MODULES}) {
    void* module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (module == nullptr) {
      abort_job(dlerror());
    }
    backends.emplace_back(reinterpret_cast<decltype(&make_backend)>(dlsym(module, "make_backend"))());
  }
#ifdef ARMCI_MPI
  backends.emplace_back(make_backend());
#endif
  backends.push_back(make_mpi_backend());
  return backends;
}

bool is_participant(const CaseSpec& spec) {
  if (spec.is_one_sided() || spec.call == Call::kLockUncontended || spec.call == Call::kLockTry) {
    return spec.get_team_rank() == 0;
  }
  return spec.get_team_rank() >= 0 && (spec.call != Call::kPingPong || spec.get_team_rank() < 2);
}

Batch make_threaded_batch(Fixture& fixture, const CaseSpec& spec) {
  if (!is_participant(spec)) {
    return [](std::size_t) {};
  }
  if (spec.threads == 1) {
    return fixture.make_batch(0);
  }
  return [&fixture, spec](std::size_t count) {
    std::vector<std::jthread> threads;
    threads.reserve(spec.threads);
    for (std::size_t thread_index = 0; thread_index < spec.threads; ++thread_index) {
      threads.emplace_back(fixture.make_batch(thread_index), count);
    }
  };
}

/// After each batch, verifies one call on new data against the model. A batch of one call is verified directly.
Variant make_variant(const std::string& name, Fixture& fixture, const CaseSpec& spec) {
  const Batch run = make_threaded_batch(fixture, spec);
  auto timed = [run, yields = is_oversubscribed()](std::size_t count) {
    set_mpich_yield(false);
    run(count);
    set_mpich_yield(yields);
  };
  if (!spec.moves_data()) {
    return {.name = name, .run = timed};
  }
  const auto stamp = std::make_shared<std::uint64_t>(0);
  auto for_each_thread = [&fixture, spec, stamp](void (Model::*step)() const) {
    for (std::size_t thread_index = 0; thread_index < spec.threads; ++thread_index) {
      (Model(spec, fixture.buffers().get_thread_slice(spec, thread_index), *stamp + thread_index).*step)();
    }
  };
  auto refill = [for_each_thread, stamp, thread_count = spec.threads](std::size_t) {
    *stamp += thread_count;
    for_each_thread(&Model::fill);
  };
  auto check = [for_each_thread, refill, run, label = get_case_name(spec) + " in " + name](std::size_t count) {
    if (count > 1) {
      refill(1);
      synchronize();
      run(1);
      synchronize();
    }
    set_current_case(label);
    for_each_thread(&Model::verify);
  };
  return {.name = name, .run = timed, .prepare = refill, .check = check};
}

void compare_backends(Trial& trial, const CaseSpec& spec, const Backends& backends) {
  alarm(kTimeoutSeconds);
  const Buffer send(spec.get_buffer_bytes());
  const Buffer recv(spec.get_buffer_bytes());
  const Buffers buffers{send.data<std::byte>(), recv.data<std::byte>()};
  std::vector<std::unique_ptr<Fixture>> fixtures;
  std::vector<Variant> variants;
  for (const auto& backend : backends) {
    if (auto fixture = backend->make_fixture(spec, buffers)) {
      variants.push_back(make_variant(backend->name(), *fixture, spec));
      fixtures.push_back(std::move(fixture));
    }
  }
  if (const auto baseline = make_hardware_baseline(spec, buffers)) {
    variants.push_back(*baseline);
  }
  trial.compare(variants.front(), {variants.begin() + 1, variants.end()});
}

/// Removes a trailing `--from=CASE` argument, and returns the catalog starting at that case.
std::vector<NamedCase> select_cases(int& argc, char** argv) {
  constexpr std::string_view kOption = "--from=";
  std::vector<NamedCase> cases = make_catalog();
  if (const std::string_view last = argv[argc - 1]; last.starts_with(kOption)) {
    --argc;
    cases.erase(cases.begin(), std::ranges::find(cases, last.substr(kOption.size()), &NamedCase::name));
    if (cases.empty()) {
      abort_job(std::format("invalid option '{}': no case has that name", last).c_str());
    }
  }
  return cases;
}

int run_sweep(int argc, char** argv) {
  require(get_unit_count() >= 2, "dart_sweep needs at least 2 units");
  set_mpich_yield(is_oversubscribed());
  const Backends backends = load_backends();
  for (const NamedCase& entry : select_cases(argc, argv)) {
    register_case(entry.name,
                  [&backends, spec = entry.spec](Trial& trial) { compare_backends(trial, spec, backends); });
  }
  return run_benchmarks(argc, argv);
}

}  // namespace
}  // namespace fletch::bench

int main(int argc, char** argv) {
  alarm(fletch::bench::kTimeoutSeconds);
  fletch::bench::start_mpi(argc, argv);
  const int status = fletch::bench::run_sweep(argc, argv);
  int is_finalized = 0;  // shmem_finalize also finalizes MPI.
  MPI_Finalized(&is_finalized);
  if (is_finalized == 0) {
    MPI_Finalize();
  }
  return status;
}
