#include "dart-mpi/src/collective/collective_context.hpp"

#include <array>
#include <span>
#include <utility>

#include "dart-base/src/shm/shm_allreduce.hpp"
#include "dart-mpi/src/collective/checked_allreduce.hpp"
#include "dart-mpi/src/collective/leader_table.hpp"
#include "dart-mpi/src/progress/run_or_abort.hpp"

namespace fletch {
namespace {

TagSpace get_context_tag_space(CollectiveContext::Kind kind) {
  if (kind == CollectiveContext::Kind::kBootstrap) return TagSpace::kTeamBootstrap;
  return kind == CollectiveContext::Kind::kBlocking ? TagSpace::kBlockingCollective : TagSpace::kNonBlockingCollective;
}

}  // namespace

CollectiveContext::CollectiveContext(const CollectiveResources& resources, const RankMap& order, Kind kind, int id,
                                     std::uint64_t last_sequence_number)
    : resources_(resources),
      order_(order),
      exchange_(last_sequence_number),
      history_(kind == Kind::kBlocking && order.size() > 1
                   ? resources.flags.get_history(id, resources.job.node_map().local_rank(resources.job.me()))
                   : std::span<CallHistory::Word>(),
               last_sequence_number),
      match_key_(resources.job.mpi_resources().get_match_key(get_context_tag_space(kind), id)),
      kind_(kind),
      id_(id),
      me_(resources.job.me()),
      my_rank_(order.rank_of(me_)),
      initial_sequence_number_(last_sequence_number) {
  FLETCH_ASSERT(id >= 0 && id < IdPool::kLimit);
}

CollectiveContext::CollectiveContext(const CollectiveResources& resources, const RankMap& ranks, MPI_Comm comm)
    : CollectiveContext(resources, ranks, Kind::kBootstrap, 0, 0) {
  match_key_ = {comm, 0};
  me_ = my_rank_ = get_comm_rank(comm);
}

CollectiveContext::~CollectiveContext() {
  abandoned_step_.reset();
  if (used_staging_buffers_) resources_.staging_buffers.remove_user(exchange_);
  if (collective_count_ != 0) resources_.job.status_publisher().set_team_sequence_number(id_, 0);
}

void CollectiveContext::initialize_topology(std::shared_ptr<const TeamTopology> shared_topology) noexcept {
  const auto make_topology = [&] {
    return std::make_shared<const TeamTopology>(
        kind_ == Kind::kBootstrap
            ? TeamTopology::make_flat(order_, me_)
            : TeamTopology::make_hierarchical(order_, job().node_map(), me_, job().settings().collectives));
  };
  topology_ = shared_topology ? std::move(shared_topology) : run_or_abort(make_topology);
  if (kind_ != Kind::kBootstrap) {
    const FlagLayout::Records slots = resources_.flags.locate(
        kind_ == Kind::kBlocking ? FlagLayout::Kind::kBlockingSlot : FlagLayout::Kind::kNonBlockingSlot, id_);
    exchange_ = ShmAllgather(resources_.flags.get_record<Slot>(slots, 0).data(), slots.stride, *topology_,
                             initial_sequence_number_);
  }
  // The topology alone selects the algorithm of barrier and small allreduce, so their fast paths need not log it.
  if (size() == 1) return;
  log_algorithm(kind_ == Kind::kBootstrap   ? CollectiveAlgorithm::kFlatAllreduce
                : topology_->is_flat        ? CollectiveAlgorithm::kShmAllreduce
                : topology_->is_single_node ? CollectiveAlgorithm::kTreeAllreduce
                                            : CollectiveAlgorithm::kHierarchicalAllreduce);
}

const TeamTopology& CollectiveContext::get_flat_topology() {
  if (!flat_topology_) flat_topology_ = std::make_unique<TeamTopology>(TeamTopology::make_flat(order_, me_));
  return *flat_topology_;
}

void CollectiveContext::share_topology(const CollectiveContext& other) {
  if (other.topology_) initialize_topology(other.topology_);
}

inline void CollectiveContext::exchange_flat_lines(const CollectiveDescriptor& descriptor) {
  const CollectiveDescriptor compared = record_step(descriptor);
  exchange_.start_step();
  exchange_.publish(exchange_.get_own_line(), compared);
  begin_collective();
  StallDetector detector(*this, StallDetector::Wait::kStep);
  const auto get_awaited_unit = [&] { return topology_->get_unit(exchange_.awaited_index()); };
  bool has_stalled = false;
  job().progress_engine().wait_until(
      [&] { return exchange_.have_all_arrived() || (has_stalled = detector.has_found_mismatch(get_awaited_unit)); },
      [&] { return make_wait_reason(get_awaited_unit()); });
  if (has_stalled || !exchange_.do_peers_match(compared) || compared.status != DART_OK)
    fail_flat_step(compared, has_stalled);
  start_epoch();
}

void CollectiveContext::run_allreduce(const AllreduceArgs& args, const TeamTopology& team_topology) {
  if (has_flat_fast_path(team_topology) && args.bytes <= ControlLine::kDataBytes && args.root < 0) {
    // Reduce from a stack copy of the input, to avoid a coherence miss on the published line.
    alignas(std::max_align_t) std::array<std::byte, ControlLine::kDataBytes> input_copy;
    copy_bytes(input_copy.data(), args.in, args.bytes);
    copy_bytes(exchange_.get_send_line().data.data(), input_copy.data(), args.bytes);
    exchange_flat_lines(args.descriptor);
    if (args.out != nullptr) {
      const auto get_operand = [&](int index) {
        return index == exchange_.my_index() ? input_copy.data() : exchange_.get_line(index).data.data();
      };
      copy_bytes(args.out, get_operand(exchange_.size() - 1), args.bytes);
      for (int index = exchange_.size() - 2; index >= 0; --index)
        args.combine(get_operand(index), args.out, args.bytes);
    }
    return exchange_.finish();
  }
  CheckedAllreduce allreduce(*this, team_topology, args);
  wait_for_allreduce(allreduce);
}

void CollectiveContext::barrier(const CollectiveDescriptor& descriptor) {
  if (!has_flat_fast_path(topology())) return run_allreduce({descriptor});
  exchange_flat_lines(descriptor);
  exchange_.finish();
}

bool CollectiveContext::try_wait(CheckedAllreduce& allreduce, StallDetector::Wait wait) noexcept {
  ProgressEngine& progress_engine = job().progress_engine();
  StallDetector detector(*this, wait);
  bool has_stalled = false;
  const auto get_awaited_unit = [&] { return allreduce.get_awaited_unit(); };
  const auto describe = [&] { return make_wait_reason(get_awaited_unit()); };
  const auto done = [&] {
    return has_stalled || allreduce.advance() || (has_stalled = detector.has_found_mismatch(get_awaited_unit));
  };
  if (allreduce.messages_) {
    progress_engine.wait_until([&] { return done() || allreduce.is_in_inter_node_phase(); }, describe);
    progress_engine.wait_until_polling_mpi(done, describe);
  } else {
    progress_engine.wait_until(done, describe);
  }
  return !has_stalled;
}

void CollectiveContext::wait_for_allreduce(CheckedAllreduce& allreduce) {
  if (!try_wait(allreduce, StallDetector::Wait::kStep)) abandon_step(allreduce);
  allreduce.throw_if_failed();
}

std::uint64_t CollectiveContext::broadcast_intra_node(Collective call, std::uint64_t value) {
  const TeamTopology& team_topology = topology();
  exchange_.start_step();
  ShmAllreduce node(exchange_, team_topology,
                    {.descriptor = CollectiveDescriptor(call),
                     .in = &value,
                     .out = &value,
                     .bytes = sizeof(value),
                     .root = team_topology.local_members[0].rank},
                    {});
  const auto done = [&] {
    node.advance();
    if (node.is_awaiting_other_nodes()) node.release(&value);
    return node.is_done();
  };
  job().progress_engine().wait_until(done, [&] { return make_wait_reason(node.get_awaited_unit()); });
  return value;
}

RecordedCall CollectiveContext::record_call(const CollectiveDescriptor& descriptor, bool needs_barrier) {
  FLETCH_ASSERT(kind_ == Kind::kBlocking);
  if (!history_.is_enabled()) return {};
  if (failing_call_count_ != 0) fail_pending_call();
  // Other members can complete an abandoned step in any call, and then need this one to recover.
  if (needs_barrier || abandoned_step_ || history_.is_full() || job().settings().check_every_call) barrier(descriptor);
  const RecordedCall call{descriptor, history_.epoch(), static_cast<std::uint32_t>(history_.call_count()), id_};
  history_.record_call(descriptor);
  if (history_.has_failed()) throw_known_failure();
  return call;
}

void CollectiveContext::set_creation_call(const RecordedCall& creation) {
  FLETCH_ASSERT(exchange_.sequence_number() == initial_sequence_number_ && history_.call_count() == 0);
  if (!history_.is_enabled()) return;
  creation_ = creation;
  history_.seed_digest(creation.descriptor.compute_hash(0));
}

std::uint64_t CollectiveContext::drain() {
  // The history and log of an unfinished epoch must not pass for those of the next team with this id.
  const std::uint64_t last_sequence_number = exchange_.sequence_number();
  if (is_invalid() || history_.call_count() != 0) return last_sequence_number + 1;
  if (last_sequence_number == initial_sequence_number_) return last_sequence_number;
  job().progress_engine().wait_until([&] { return exchange_.have_all_finished(last_sequence_number); },
                                     [&] { return make_wait_reason(); });
  return last_sequence_number;
}

StagingBufferPool::BufferHandle CollectiveContext::acquire_staging_buffer(std::size_t half_bytes) {
  used_staging_buffers_ = true;
  return resources_.staging_buffers.acquire_buffer(exchange_, half_bytes);
}

WaitReason CollectiveContext::make_wait_reason(int peer) const {
  const int team = kind_ == Kind::kBlocking ? id_ : -1;
  return {.kind = WaitKind::kCollective,
          .team = team,
          .members = &order_.members(),
          .sequence_number = collective_count_,
          .peer = peer};
}

}  // namespace fletch
