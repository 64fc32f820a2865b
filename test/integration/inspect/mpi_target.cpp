// An MPI program that does not use Fletch. Rank 1 blocks the other ranks until the test releases it.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <mpi.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <string_view>
#include <thread>

#include "test/integration/inspect/target.hpp"

namespace solver {

volatile int calls = 0;

[[gnu::always_inline]] inline void inlined_exchange(int rank) {
  target::print_ready(rank);
  MPI_Barrier(MPI_COMM_WORLD);  // line: barrier
  calls = 1;
}

template <typename Value>
[[gnu::noinline]] void relax(Value rank) {
  inlined_exchange(rank);  // line: exchange
  calls = 2;
}

[[gnu::noinline]] void read_input(int rank, int depth) {
  if (depth > 0) {
    read_input(rank, depth - 1);
  } else {
    target::print_ready(rank);
    target::sleep_until_released();
  }
  calls = 3;
}

[[gnu::noinline]] void write_checkpoint() {
  target::sleep_until_released();
  calls = 4;
}

}  // namespace solver

namespace {

/// Executes `command` under a seccomp filter that denies ptrace, as some containers do.
int run_without_ptrace(char** command) {
  std::array<sock_filter, 4> code = {{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ptrace, 0, 1),
                                      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
                                      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
  const sock_fprog filter = {code.size(), code.data()};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0) {
    execv(command[0], command);
  }
  std::perror("without-ptrace");
  return EXIT_FAILURE;
}

volatile std::sig_atomic_t signals_handled = 0;

/// Raises SIGUSR2 in a loop, and exits with a failure if a tracer discards one.
void check_signal_delivery(int rank) {
  std::signal(SIGUSR2, [](int) { signals_handled = 1; });
  target::print_ready(rank);
  while (!target::is_released()) {
    for (int i = 0; i < 1000; ++i) {
      signals_handled = 0;
      std::raise(SIGUSR2);
      if (signals_handled == 0) _exit(EXIT_FAILURE);
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view mode = argc > 1 ? argv[1] : "";
  if (mode == "without-ptrace") return run_without_ptrace(argv + 2);
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  int provided = 0;
  int rank = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (mode == "fork" && fork() == 0) {
    target::sleep_until_released();
    _exit(EXIT_SUCCESS);
  }
  std::thread helper(solver::write_checkpoint);
  if (rank != 1 && mode != "asleep") {
    solver::relax(rank);  // line: relax
  } else {
    mode == "signals" ? check_signal_delivery(rank) : solver::read_input(rank, mode == "deep" ? 2000 : 0);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  helper.join();
  MPI_Finalize();
}
