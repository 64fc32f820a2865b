#include "tools/inspect/jobs.hpp"

#include <algorithm>
#include <format>
#include <functional>
#include <map>
#include <tuple>
#include <unordered_map>

#include "dart-base/src/topology/host_list.hpp"
#include "dart-base/src/util/assert.hpp"
#include "dart-base/src/util/error.hpp"
#include "dart-base/src/util/text.hpp"
#include "tools/fabric_formats/host_list_writer.hpp"

namespace fletch::inspect {

int Job::size() const {
  FLETCH_ASSERT(!ranks.empty());
  int size = ranks.back().rank + 1;
  for (const Rank& rank : ranks) size = std::max(size, rank.size);
  return size;
}

bool Job::is_fletch() const {
  return std::ranges::any_of(ranks, [](const Rank& rank) { return rank.fletch_job != 0; });
}

bool Job::is_known_complete() const { return ranks.front().size > 0 && find_missing_ranks().empty(); }

UnitSet Job::find_missing_ranks() const {
  std::vector<int> missing;
  for (int rank = 0, count = size(); rank < count; ++rank) {
    if (find(rank) == nullptr) missing.push_back(rank);
  }
  return UnitSet::from_sorted(missing);
}

std::string Job::format_hosts() const {
  std::vector<std::string> names;
  names.reserve(ranks.size());
  for (const Rank& rank : ranks) names.push_back(rank.host);
  return format_host_list(std::move(names));
}

const Rank* Job::find(int rank) const {
  const auto found =
      std::lower_bound(ranks.begin(), ranks.end(), rank, [](const Rank& entry, int id) { return entry.rank < id; });
  return found != ranks.end() && found->rank == rank ? &*found : nullptr;
}

std::string format_host_list(std::vector<std::string> hosts) {
  std::ranges::sort(hosts);
  hosts.erase(std::unique(hosts.begin(), hosts.end()), hosts.end());
  std::ranges::sort(hosts, natural_less);
  return compress_host_list(hosts);
}

Report merge_reports(std::vector<Report> reports) {
  Report merged;
  std::map<std::tuple<std::string, std::string, int, std::string>, int> frame_ids;
  std::unordered_map<std::string, size_t> index_by_identity;
  for (Report& report : reports) {
    std::vector<int> new_ids;
    for (const Frame& frame : report.frames) {
      const auto [entry, is_new] = frame_ids.try_emplace({frame.function, frame.file, frame.line, frame.module},
                                                         static_cast<int>(merged.frames.size()));
      if (is_new) merged.frames.push_back(frame);
      new_ids.push_back(entry->second);
    }
    for (Rank& rank : report.ranks) {
      for (Stack& stack : rank.stacks) {
        for (int& frame : stack) frame = new_ids[static_cast<size_t>(frame)];
      }
      const auto [entry, is_new] = index_by_identity.try_emplace(rank.identity, merged.ranks.size());
      if (is_new) {
        merged.ranks.push_back(std::move(rank));
        continue;
      }
      // Prefer a report with stacks, then the one from the nearest PID namespace, whose host name and pid are right.
      Rank& existing = merged.ranks[entry->second];
      if (std::pair(rank.stacks.empty(), rank.nesting) < std::pair(existing.stacks.empty(), existing.nesting)) {
        rank.ancestors = std::move(existing.ancestors);
        existing = std::move(rank);
      }
    }
  }
  return merged;
}

std::vector<Job> group_into_jobs(std::vector<Rank> ranks) {
  // If a launcher's job key differs between nodes, Fletch's job id unifies the keys.
  std::map<uint64_t, std::string> key_of_fletch_job;
  std::map<std::string, std::string> joined_key;
  for (const Rank& rank : ranks) {
    if (rank.fletch_job == 0) continue;
    joined_key.try_emplace(rank.job_key, key_of_fletch_job.try_emplace(rank.fletch_job, rank.job_key).first->second);
  }
  std::map<std::string, Job> by_key;
  for (Rank& rank : ranks) {
    const auto joined = joined_key.find(rank.job_key);
    Job& job = by_key[joined == joined_key.end() ? rank.job_key : joined->second];
    job.ranks.push_back(std::move(rank));
  }
  std::vector<Job> jobs;
  for (auto& entry : by_key) {
    std::vector<Rank>& members = jobs.emplace_back(std::move(entry.second)).ranks;
    std::ranges::stable_sort(members, [](const Rank& a, const Rank& b) { return a.rank < b.rank; });
  }
  std::ranges::sort(jobs, [](const Job& a, const Job& b) { return natural_less(a.name(), b.name()); });
  return jobs;
}

std::vector<const Job*> match_jobs(const std::vector<Job>& jobs, const std::string& selector) {
  const int64_t pid = text::to_number<int64_t>(selector).value_or(-1);
  const std::function<bool(const Rank&)> predicates[] = {
      [&](const Rank& rank) { return selector.empty() || rank.job_name == selector; },
      [&](const Rank& rank) { return rank.slurm_job == selector; },
      [&](const Rank& rank) { return std::ranges::contains(rank.ancestors, pid); },
      [&](const Rank& rank) { return rank.pid == pid || rank.program == selector; }};
  std::vector<const Job*> matches;
  for (const auto& predicate : predicates) {
    for (const Job& job : jobs) {
      if (std::ranges::any_of(job.ranks, predicate)) matches.push_back(&job);
    }
    if (!matches.empty()) break;
  }
  return matches;
}

void fail_job_not_found(const std::string& selector) {
  if (selector.empty()) fail(DART_ERR_NOTFOUND, "found no running MPI job of yours");
  fail(DART_ERR_NOTFOUND, "found no job '{}'; `fletch ps` lists your jobs", selector);
}

const Job& select_job(const std::vector<Job>& jobs, const std::string& selector) {
  const std::vector<const Job*> matches = match_jobs(jobs, selector);
  if (matches.size() == 1) return *matches.front();
  if (matches.empty()) fail_job_not_found(selector);
  std::string names;
  for (const Job* job : matches) {
    names += std::format("{} {} ({})", names.empty() ? "" : ",", job->name(), job->ranks.front().program);
  }
  fail(DART_ERR_INVAL, "{}{}; name one of them:{}", matches.size(),
       selector.empty() ? " jobs are running" : " jobs match '" + selector + "'", names);
}

}  // namespace fletch::inspect
