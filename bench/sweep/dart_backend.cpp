// The sweep through DART's C interface. Without FLETCH_EXTENSIONS it uses standard calls only.

#include "bench/sweep/dart_backend.hpp"

#include <optional>

#include "bench/support/dart_objects.hpp"
#include "bench/support/window.hpp"

namespace fletch::bench {
namespace {

#ifdef FLETCH_EXTENSIONS
constexpr bool kIsFletch = true;
#else
constexpr bool kIsFletch = false;
#endif

class DartFixture : public Fixture {
 public:
  DartFixture(const CaseSpec& spec, const Buffers& buffers) : Fixture(spec, buffers) {
    if (spec.subteam) {
      team_ = subteam_.emplace(UnitRange(spec.get_first_unit()));
    }
    if (team_ != DART_TEAM_NULL) {
      set_up();
    }
  }

  ~DartFixture() override {
    if (remote_type_ != spec_.type) {
      check_status(dart_type_destroy(&remote_type_));
    }
    if (op_ != spec_.op) {
      check_status(dart_op_destroy(&op_));
    }
    if (!DART_GPTR_ISNULL(local_block_)) {
      check_status(dart_memfree(local_block_));
    }
  }

  Batch make_batch(std::size_t thread_index) override {
    if (!spec_.is_one_sided()) {
      return make_collective_batch();
    }
    dart_gptr_t target_address = remote_;
    target_address.addr_or_offs.offset += thread_index * spec_.get_slice_bytes() + spec_.misalignment;
    return make_dart_one_sided_batch(spec_, buffers_.get_thread_slice(spec_, thread_index), target_address,
                                     remote_type_);
  }

 private:
  void set_up() {
    if (spec_.is_one_sided()) {
      expose_memory();
    }
    if (spec_.layout != Layout::kContiguous) {
      check_status(BlockLayout(spec_).create_type(&remote_type_));
    }
    if (spec_.op == kCustomSum) {
      check_status(dart_op_create(add_longs_for_dart, nullptr, true, spec_.type, false, &op_));
    }
  }

  void expose_memory() {
    const int last = spec_.get_team_size() - 1;
    if (spec_.memory == Memory::kLocal) {
      check_status(dart_memalloc(spec_.get_buffer_bytes(), DART_TYPE_BYTE, &local_block_));
      void* address = nullptr;
      check_status(dart_gptr_getaddr(local_block_, &address));
      buffers_.exposed = static_cast<std::byte*>(address);
      remote_ = local_block_;
      check_status(dart_bcast(&remote_, sizeof remote_, DART_TYPE_BYTE, last, team_));
      return;
    }
    void* registered =
        spec_.memory == Memory::kRegistered ? own_memory_.emplace(spec_.get_buffer_bytes()).data() : nullptr;
    buffers_.exposed = allocation_.emplace(spec_.get_buffer_bytes(), team_, registered).local<std::byte>();
    remote_ = allocation_->at(last);
  }

  [[nodiscard]] Batch make_collective_batch() const {
    std::byte* send = buffers_.send;
    std::byte* recv = buffers_.recv;
    const std::size_t n = spec_.count;
    const std::size_t* sizes = sizes_.data();
    const std::size_t* starts = starts_.data();
    const dart_datatype_t type = spec_.type;
    const dart_operation_t op = op_;
    const dart_team_t team = team_;
    const int me = get_rank();
    const int units = get_unit_count();
    switch (spec_.call) {
      case Call::kBcast:
        return repeat_checked([=] { return dart_bcast(send, n, type, 0, team); });
      case Call::kScatter:
        return repeat_checked([=] { return dart_scatter(send, recv, n, type, 0, team); });
      case Call::kGather:
        return repeat_checked([=] { return dart_gather(send, recv, n, type, 0, team); });
      case Call::kAllgather:
        return repeat_checked([=] { return dart_allgather(send, recv, n, type, team); });
      case Call::kAllgatherv:
        return repeat_checked([=] { return dart_allgatherv(send, n, type, recv, sizes, starts, team); });
      case Call::kAlltoall:
        return repeat_checked([=] { return dart_alltoall(send, recv, n, type, team); });
      case Call::kAllreduce:
        return repeat_checked([=] { return dart_allreduce(send, recv, n, type, op, team); });
      case Call::kReduce:
        return repeat_checked([=] { return dart_reduce(send, recv, n, type, op, 0, team); });
      case Call::kRing:
        return repeat_checked([=, right = (me + 1) % units, left = (me + units - 1) % units] {
          return dart_sendrecv(send, n, type, 0, right, recv, n, type, 0, left);
        });
      case Call::kPingPong:
        return repeat_ping_pong([=] { return dart_send(send, n, type, 0, 1 - me); },
                                [=] { return dart_recv(recv, n, type, 0, 1 - me); });
#ifdef FLETCH_EXTENSIONS
      case Call::kAlltoallv:
        return repeat_checked([=] { return dartx_alltoallv(send, sizes, starts, type, recv, sizes, starts, team); });
      case Call::kGatherv:
        return repeat_checked([=] { return dartx_gatherv(send, n, type, recv, sizes, starts, 0, team); });
      case Call::kScatterv:
        return repeat_checked([=] { return dartx_scatterv(send, sizes, starts, type, recv, n, 0, team); });
      case Call::kScan:
        return repeat_checked([=] { return dartx_scan(send, recv, n, type, op, team); });
      case Call::kExscan:
        return repeat_checked([=] { return dartx_exscan(send, recv, n, type, op, team); });
      case Call::kIbarrier:
        return repeat_start_wait([=](dart_handle_t* handle) { return dartx_ibarrier(team, handle); });
      case Call::kIbcast:
        return repeat_start_wait([=](dart_handle_t* handle) { return dartx_ibcast(send, n, type, 0, team, handle); });
      case Call::kIallreduce:
        return repeat_start_wait(
            [=](dart_handle_t* handle) { return dartx_iallreduce(send, recv, n, type, op, team, handle); });
#endif
      default:
        return repeat_checked([=] { return dart_barrier(team); });
    }
  }

  std::optional<Subteam> subteam_;
  dart_team_t team_ = DART_TEAM_ALL;
  std::optional<Buffer> own_memory_;
  std::optional<Allocation> allocation_;
  dart_gptr_t local_block_ = DART_GPTR_NULL;
  dart_gptr_t remote_ = DART_GPTR_NULL;
  dart_datatype_t remote_type_ = spec_.type;
  dart_operation_t op_ = spec_.op;
  std::vector<std::size_t> sizes_ = std::vector<std::size_t>(spec_.get_team_size(), spec_.count);
  std::vector<std::size_t> starts_ = spec_.get_displacements<std::size_t>();
};

class DartBackend : public Backend {
 public:
  ~DartBackend() override { check_status(dart_exit()); }
  [[nodiscard]] std::string name() const override { return kIsFletch ? "C" : "peer DART"; }

  std::unique_ptr<Fixture> make_fixture(const CaseSpec& spec, const Buffers& buffers) override {
    if (!kIsFletch && !is_supported_by_peer(spec)) {
      return nullptr;
    }
    return spec.moves_data() ? std::make_unique<DartFixture>(spec, buffers) : make_dart_resource_fixture(spec, buffers);
  }

 private:
  /// Excludes the cases that DASH 0.4.0's runtime rejects or aborts on. For example, it exhausts its team ids in a
  /// batch.
  [[nodiscard]] bool is_supported_by_peer(const CaseSpec& spec) const {
    const bool is_arithmetic =
        spec.call == Call::kAccumulate || spec.call == Call::kFetchAndOp || spec.call == Call::kAllreduce;
    const bool is_extension_or_team = spec.call >= Call::kAlltoallv && spec.call <= Call::kTeamToComm;
    return !is_extension_or_team && (spec.threads == 1 || has_threads_) &&
           !(is_arithmetic && spec.type == DART_TYPE_BYTE) &&
           !(spec.call == Call::kCompareAndSwap && spec.type == DART_TYPE_ULONGLONG);
  }

  bool has_threads_ = start_dart();
};

}  // namespace
}  // namespace fletch::bench

fletch::bench::Backend* make_backend() { return new fletch::bench::DartBackend; }
