#include "test/unit/fabric_formats/fuzz_target.hpp"

#include <cstdint>
#include <cstring>
#include <stdexcept>

#include "test/unit/plan/reference_planner.hpp"
#include "tools/fabric_formats/host_list_writer.hpp"
#include "tools/fabric_formats/load.hpp"
#include "tools/fabric_formats/slurm_writer.hpp"
#include "tools/plan/planner.hpp"

namespace fletch::fabric::test {

bool exercise_readers(const std::string& text) {
  Fabric fabric;
  try {
    fabric = read_fabric(make_source("input", text));
  } catch (const Error& error) {
    if (!std::string_view(error.what()).starts_with("input:")) throw std::logic_error(error.what());
    return false;
  }
  constexpr std::size_t kMaxPlannedHosts = 500;
  if (fabric.hosts.size() > kMaxPlannedHosts) return true;
  const SwitchTree tree(fabric);
  const Planner planner(fabric, tree, list_all_hosts(fabric));
  const Plan plan = planner.make_plan((planner.capacity() + 1) / 2);
  if (ReferencePlanner(fabric).compute_costs(plan.hosts) != plan.costs)
    throw std::logic_error("Plan::costs differs from the reference costs");
  const Fabric copy = read_fabric(make_source("export", write_slurm_text(fabric)));
  if (copy.cyclic || get_host_names(copy, list_all_hosts(copy)) != get_host_names(fabric, list_all_hosts(fabric))) {
    throw std::logic_error("the exported topology is cyclic or has different hosts");
  }
  return true;
}

}  // namespace fletch::fabric::test

/// For libFuzzer. It skips Include, which would read this machine's files.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string text(data, data + size);
  if (strcasestr(text.c_str(), "include") == nullptr) fletch::fabric::test::exercise_readers(text);
  return 0;
}
