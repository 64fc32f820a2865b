#include "dart-mpi/src/collective/rooted/eager_call.hpp"

#include <cstring>
#include <memory>

#include "dart-mpi/src/collective/stall_detector.hpp"
#include "dart-mpi/src/progress/run_or_abort.hpp"

namespace fletch {

EagerCall::EagerCall(CollectiveContext& context, const CollectiveDescriptor& descriptor, std::size_t line_count)
    : context_(context),
      topology_(context.topology()),
      node_map_(context.job().node_map()),
      descriptor_(descriptor),
      logs_(locate_logs(context)) {
  context.log_algorithm(CollectiveAlgorithm::kEagerRooted);
  context.record_call(descriptor, context.used_log_line_count_ + line_count > logs_.bytes / sizeof(LogLine));
  first_line_ = context.used_log_line_count_;
  context.used_log_line_count_ += line_count;
  stamp_ = context.history_.get_stamp();
  context.begin_collective();
}

LeaderTree EagerCall::make_leader_tree(int root_unit) {
  if (!context_.leaders_)
    context_.leaders_ = run_or_abort([&] { return std::make_unique<LeaderTable>(context_.order(), node_map_); });
  return {*context_.leaders_, root_unit, context_.me(),
          static_cast<int>(context_.job().settings().collectives.network_radix)};
}

KnomialTree EagerCall::make_member_tree(int root) const {
  const auto network_radix = static_cast<int>(context_.job().settings().collectives.network_radix);
  return {context_.size(), root, context_.my_rank(), topology_.is_single_node ? context_.size() : network_radix};
}

EagerCall::Header EagerCall::make_header() const {
  const CallHistory& history = context_.history_;
  const std::uint64_t job_id = context_.job().status_publisher().get_job_id();
  return {mix_hash(mix_hash(job_id, history.epoch()), history.call_count()), stamp_, descriptor_};
}

MatchKey EagerCall::get_match_key() const {
  return context_.job().mpi_resources().get_match_key(TagSpace::kEagerCollective, context_.team_id());
}

MessagePair& EagerCall::get_messages() {
  if (!messages_) messages_.emplace(context_.resources().message_memory);
  return *messages_;
}

void EagerCall::wait_for_lines(int unit, const LogLine* lines, std::size_t offset, std::span<std::byte> data) {
  StallDetector detector(context_, StallDetector::Wait::kData);
  context_.job().progress_engine().wait_until(
      [&] {
        return try_read_log_lines(lines, stamp_, offset, data) || detector.has_found_mismatch([&] { return unit; });
      },
      [&] { return context_.make_wait_reason(unit); });
  if (context_.history_.has_failed()) context_.throw_known_failure();
}

void EagerCall::wait_for_messages(int unit) {
  StallDetector detector(context_, StallDetector::Wait::kData);
  context_.job().progress_engine().wait_until_polling_mpi(
      [&] { return get_messages().test() || detector.has_found_mismatch([&] { return unit; }); },
      [&] { return context_.make_wait_reason(unit); });
  if (context_.history_.has_failed()) context_.throw_known_failure();
}

void EagerCall::send(int unit, std::span<const std::byte> data) {
  MessagePair& messages = get_messages();
  const Header header = make_header();
  std::memcpy(messages.send_buffer(), &header, sizeof(header));
  copy_bytes(messages.send_buffer() + sizeof(header), data.data(), data.size());
  messages.start_send(sizeof(header) + data.size(), unit, get_match_key());
  wait_for_messages(unit);
}

void EagerCall::receive(int unit, std::span<std::byte> data) {
  MessagePair& messages = get_messages();
  // Other messages are left from a mismatch. If that is not cleared yet, the stall detector reports it.
  while (true) {
    messages.start_receive(unit, get_match_key());
    const Header expected = make_header();
    wait_for_messages(unit);
    Header header;
    std::memcpy(&header, messages.receive_buffer(), sizeof(header));
    if (header.call_number != expected.call_number) continue;
    if (header.stamp == stamp_) return copy_bytes(data.data(), messages.receive_buffer() + sizeof(header), data.size());
    if (header.descriptor == descriptor_) continue;
    context_.history_.record_failure(
        ArgumentCheckResult::from_pair({descriptor_, context_.me()}, {header.descriptor, unit}));
    context_.throw_known_failure();
  }
}

}  // namespace fletch
