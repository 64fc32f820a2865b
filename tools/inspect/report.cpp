#include "tools/inspect/report.hpp"

#include <nlohmann/json.hpp>

#include "dart-base/src/util/error.hpp"
#include "tools/inspect/rank_list.hpp"

namespace nlohmann {

template <>
struct adl_serializer<fletch::UnitSet> {
  static void to_json(json& document, const fletch::UnitSet& set) { document = set.to_string(); }
  static void from_json(const json& document, fletch::UnitSet& set) {
    set = fletch::inspect::parse_rank_list(document.get<std::string>());
  }
};

template <typename Value>
struct adl_serializer<std::optional<Value>> {
  static void to_json(json& document, const std::optional<Value>& value) {
    if (value) document = *value;
  }
  static void from_json(const json& document, std::optional<Value>& value) {
    if (!document.is_null()) value = document.get<Value>();
  }
};

}  // namespace nlohmann

namespace fletch::inspect {

// The keys are the wire format of `fletch node-report`. They are spelled out where a member's name differs.

void to_json(nlohmann::json& document, const UnitWait& wait) {
  document = {{"kind", wait.kind},
              {"call", wait.call},
              {"team", wait.team},
              {"step", wait.sequence_number},
              {"peer", wait.peer},
              {"tag", wait.tag},
              {"members", wait.members},
              {"seconds", wait.seconds},
              {"lasting", wait.is_persistent}};
}

void from_json(const nlohmann::json& document, UnitWait& wait) {
  document.at("kind").get_to(wait.kind);
  document.at("call").get_to(wait.call);
  document.at("team").get_to(wait.team);
  document.at("step").get_to(wait.sequence_number);
  document.at("peer").get_to(wait.peer);
  document.at("tag").get_to(wait.tag);
  document.at("members").get_to(wait.members);
  document.at("seconds").get_to(wait.seconds);
  document.at("lasting").get_to(wait.is_persistent);
}

void to_json(nlohmann::json& document, const UnitStatus& status) {
  document = {{"waits", status.waits},
              {"team_steps", status.team_sequence_numbers},
              {"held_locks", status.held_locks},
              {"advanced", status.has_progressed}};
}

void from_json(const nlohmann::json& document, UnitStatus& status) {
  document.at("waits").get_to(status.waits);
  document.at("team_steps").get_to(status.team_sequence_numbers);
  document.at("held_locks").get_to(status.held_locks);
  document.at("advanced").get_to(status.has_progressed);
}

void to_json(nlohmann::json& document, const Request& request) {
  document = {{"look_seconds", request.interval_seconds},
              {"statuses", request.include_status},
              {"unwind_jobs", request.unwind_jobs},
              {"unwind_ranks", request.unwind_ranks},
              {"all_threads", request.all_threads}};
}

void from_json(const nlohmann::json& document, Request& request) {
  document.at("look_seconds").get_to(request.interval_seconds);
  document.at("statuses").get_to(request.include_status);
  document.at("unwind_jobs").get_to(request.unwind_jobs);
  document.at("unwind_ranks").get_to(request.unwind_ranks);
  document.at("all_threads").get_to(request.all_threads);
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Frame, function, file, line, module)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Rank, job_key, job_name, launcher, slurm_job, fletch_job, rank, size, host, pid,
                                   identity, nesting, program, state, elapsed_seconds, cpu_seconds, cpu_percent,
                                   memory_bytes, binding, status, stacks, stack_error)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Report, ranks, frames)

namespace {

std::string dump_ascii_line(const nlohmann::json& document) {
  return document.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

}  // namespace

std::string encode_json(const Request& request) { return dump_ascii_line(request); }
std::string encode_json(const Report& report) { return dump_ascii_line(report); }

Request decode_request(const std::string& text) { return nlohmann::json::parse(text).get<Request>(); }

Report decode_report(const std::string& text) {
  auto report = nlohmann::json::parse(text).get<Report>();
  for (const Rank& rank : report.ranks) {
    if (rank.rank < 0 || rank.rank >= kMaxRanks || rank.size > kMaxRanks) {
      fail(DART_ERR_INVAL, "rank={} or size={} is out of range for at most {} ranks", rank.rank, rank.size, kMaxRanks);
    }
    for (const Stack& stack : rank.stacks) {
      for (const int frame : stack) {
        if (static_cast<size_t>(frame) >= report.frames.size()) {
          fail(DART_ERR_INVAL, "frame index {} is out of range for {} frames", frame, report.frames.size());
        }
      }
    }
  }
  return report;
}

}  // namespace fletch::inspect
