#include "dart-base/src/diagnostics/profile.hpp"

#include <algorithm>
#include <array>
#include <format>
#include <iomanip>
#include <ostream>
#include <sstream>

namespace fletch {
namespace {

constexpr size_t kMaxStragglersShown = 5;

std::string format_profile_seconds(uint64_t ns) { return std::format("{:.6f}", static_cast<double>(ns) * 1e-9); }

void write_call_row(std::ostream& out, const std::string& call, const char* locality, const CallTotals& totals) {
  std::println(out, "  {:<32}{:<9}{:>13}{:>17}{:>15}", call, locality, totals.calls, totals.bytes,
               format_profile_seconds(totals.ns));
}

void write_calls(std::ostream& out, const CallTable& table) {
  constexpr std::array kLocalities = {"on-node", "off-node"};
  std::vector<std::pair<CallKey, CallTotals>> rows(table.begin(), table.end());
  std::ranges::stable_sort(rows, [](const auto& a, const auto& b) { return a.second.ns > b.second.ns; });
  std::array<CallTotals, 2> totals;
  out << "  operation                       where            calls            bytes        seconds\n";
  for (const auto& [key, sum] : rows) {
    write_call_row(out, key.call, kLocalities[key.off_node ? 1 : 0], sum);
    totals[key.off_node ? 1 : 0] += sum;
  }
  for (size_t i = 0; i < totals.size(); ++i) write_call_row(out, "total", kLocalities[i], totals[i]);
}

// Units wait for a node leader while it waits for the real straggler, so a unit's own wait time is subtracted.
void write_stragglers(std::ostream& out, const Profile& profile) {
  std::vector<size_t> units;
  for (size_t unit = 0; unit < profile.waited_for_ns.size(); ++unit) {
    if (profile.waited_for_ns[unit] > 0) units.push_back(unit);
  }
  if (units.empty()) return;
  const auto get_net_delay_ns = [&](size_t unit) {
    return static_cast<int64_t>(profile.waited_for_ns[unit]) - static_cast<int64_t>(profile.waiting_ns[unit]);
  };
  std::ranges::stable_sort(units, [&](size_t a, size_t b) { return get_net_delay_ns(a) > get_net_delay_ns(b); });
  units.resize(std::min(units.size(), kMaxStragglersShown));
  out << "  most waited for:\n";
  for (const size_t unit : units) {
    std::println(out, "    unit {} kept another waiting for {} s, and waited {} s itself", unit,
                 format_profile_seconds(profile.waited_for_ns[unit]), format_profile_seconds(profile.waiting_ns[unit]));
  }
}

}  // namespace

std::string serialize_calls(const CallTable& table) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  for (const auto& [key, totals] : table) {
    out << std::quoted(key.call) << ' ' << key.off_node << ' ' << totals.calls << ' ' << totals.bytes << ' '
        << totals.ns << '\n';
  }
  return std::move(out).str();
}

void merge_serialized_calls(const std::string& serialized, CallTable& table) {
  std::istringstream in(serialized);
  in.imbue(std::locale::classic());
  CallKey key;
  CallTotals totals;
  while (in >> std::quoted(key.call) >> key.off_node >> totals.calls >> totals.bytes >> totals.ns) {
    table[key] += totals;
  }
}

std::string format_profile(const Profile& profile) {
  std::ostringstream out;
  const size_t units = profile.waiting_ns.size();
  std::println(out, "fletch: profile of {} {} over {} s; calls, bytes and seconds are sums over the units", units,
               units == 1 ? "unit" : "units", format_profile_seconds(profile.elapsed_ns));
  write_calls(out, profile.calls);
  write_stragglers(out, profile);
  return std::move(out).str();
}

}  // namespace fletch
