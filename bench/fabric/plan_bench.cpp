// Times the whole `fletch plan` command, from its start to its exit, on generated fabrics.

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <format>
#include <fstream>
#include <ostream>
#include <print>
#include <random>
#include <set>

#include "bench/support/harness.hpp"
#include "dart-base/src/topology/host_list.hpp"
#include "dart-base/src/util/error.hpp"

namespace fletch::bench {
namespace {

constexpr int kPlannedHosts = 400;
constexpr int kLeavesPerPod = 20;
constexpr int kUplinks = 8;

/// The number of hosts on each leaf: 12 to 28.
std::vector<int> make_random_leaves(int hosts, std::mt19937& engine) {
  std::vector<int> leaves;
  for (; hosts > 0; hosts -= leaves.back()) leaves.push_back(std::min(hosts, 12 + static_cast<int>(engine() % 17)));
  return leaves;
}

/// Writes a three-level topology.conf with `width` switches per pod and `width` root switches.
void write_conf(std::ostream& file, const std::vector<int>& leaves, int width) {
  const int count = static_cast<int>(leaves.size());
  for (int leaf = 0, host = 0; leaf < count; host += leaves[leaf++]) {
    std::println(file, "SwitchName=leaf{} Nodes=n[{}-{}]", leaf, host, host + leaves[leaf] - 1);
  }
  for (int plane = 0; plane < width; ++plane) {
    for (int first = 0; first < count; first += kLeavesPerPod) {
      std::println(file, "SwitchName=plane{}pod{} Switches=leaf[{}-{}]", plane, first / kLeavesPerPod, first,
                   std::min(count, first + kLeavesPerPod) - 1);
    }
    std::println(file, "SwitchName=top{} Switches=plane{}pod[0-{}]", plane, plane, (count - 1) / kLeavesPerPod);
  }
}

void write_tree(std::ostream& file, const std::vector<int>& leaves) { write_conf(file, leaves, 1); }
void write_fat_tree(std::ostream& file, const std::vector<int>& leaves) { write_conf(file, leaves, kUplinks); }

/// `ibnetdiscover -p` on a dragonfly: pods whose leaves are all linked, and random links between the pods.
void write_dragonfly(std::ostream& file, const std::vector<int>& leaves) {
  struct Endpoint {
    const char* kind;
    int guid;
    std::string name;
  };
  int port = 0;
  const auto write_cable = [&](const Endpoint& one, const Endpoint& other) {
    ++port;
    for (const auto& [local, remote] : {std::pair(&one, &other), std::pair(&other, &one)}) {
      std::println(file, "{} 0 {} 0x{} 4x HDR - {} 0 {} 0x{} ( '{}' - '{}' )", local->kind, port, local->guid,
                   remote->kind, port, remote->guid, local->name, remote->name);
    }
  };
  const auto make_leaf_endpoint = [](int leaf) {
    return Endpoint{"SW", 10'000'000 + leaf, std::format("leaf{}", leaf)};
  };
  const int count = static_cast<int>(leaves.size());
  std::mt19937 engine(count);
  for (int leaf = 0, host = 0; leaf < count; ++leaf) {
    for (int remaining = leaves[leaf]; remaining > 0; --remaining, ++host)
      write_cable(make_leaf_endpoint(leaf), {"CA", host, std::format("n{} HCA-1", host)});
    for (int peer = leaf - leaf % kLeavesPerPod; peer < leaf; ++peer)
      write_cable(make_leaf_endpoint(leaf), make_leaf_endpoint(peer));
    for (int remote = 0; remote < kUplinks / 2; ++remote)
      write_cable(make_leaf_endpoint(leaf), make_leaf_endpoint(static_cast<int>(engine() % count)));
  }
}

/// Returns the command's peak memory in MB.
double run_plan(const std::string& fabric, const std::string& output) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  const std::string count = std::to_string(kPlannedHosts);
  std::array<const char*, 6> arguments{FLETCH_COMMAND, "plan", "--fabric", fabric.c_str(), count.c_str(), nullptr};
  pid_t child = 0;
  const int spawn_error =
      posix_spawn(&child, FLETCH_COMMAND, &actions, nullptr, const_cast<char**>(arguments.data()), environ);
  posix_spawn_file_actions_destroy(&actions);
  int status = -1;
  rusage usage{};
  require(spawn_error == 0 && wait4(child, &status, 0, &usage) == child && status == 0, "fletch plan succeeds");
  return static_cast<double>(usage.ru_maxrss) * 1024 / 1e6;
}

void add_plan_case(const std::string& shape, void (*write)(std::ostream&, const std::vector<int>&), int hosts,
                   double target) {
  register_case(std::format("plan/{}/{}", shape, hosts), [=](Trial& trial) {
    const std::string fabric = std::filesystem::temp_directory_path() / std::format("fletch-plan-bench-{}", getpid());
    const std::string output = fabric + ".out";
    std::mt19937 engine(1);
    double peak_megabytes = 0;
    trial.compare({.run = [&](std::size_t) { peak_megabytes = std::max(peak_megabytes, run_plan(fabric, output)); },
                   .target = target,
                   .prepare =
                       [&](std::size_t) {
                         std::ofstream file(fabric);
                         write(file, make_random_leaves(hosts, engine));
                       },
                   .check =
                       [&](std::size_t) {
                         std::string list;
                         std::ifstream(output) >> list;
                         const std::vector<std::string> names = expand_host_list(list);
                         require(std::set(names.begin(), names.end()).size() == kPlannedHosts, "the plan's size");
                       },
                   .count = 1});
    trial.set_counter("peak_MB", peak_megabytes);
    std::filesystem::remove(fabric);
    std::filesystem::remove(output);
  });
}

}  // namespace
}  // namespace fletch::bench

int main(int argc, char** argv) {
  using namespace fletch::bench;
  for (const auto& [hosts, target] : {std::pair(5'000, 0.1), std::pair(100'000, 2.0)}) {
    add_plan_case("tree", write_tree, hosts, target);
    add_plan_case("fat-tree", write_fat_tree, hosts, target);
    add_plan_case("dragonfly", write_dragonfly, hosts, target);
  }
  return run_benchmarks(argc, argv);
}
