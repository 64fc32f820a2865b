// The sweep through ARMCI: Fletch's, or with ARMCI_MPI that library's, which has the same ABI.

#include <armcix.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <numeric>

#include "bench/support/window.hpp"
#include "bench/sweep/backend.hpp"

namespace fletch::bench {
namespace {

#ifdef ARMCI_MPI
constexpr bool kIsArmciMpi = true;
#else
constexpr bool kIsArmciMpi = false;
#endif

constexpr int kUnsupported = -1;

/// ARMCI has one set of constants for accumulates and another for reductions.
struct ArmciType {
  int accumulated = kUnsupported;
  int reduced = kUnsupported;
};

ArmciType to_armci_type(dart_datatype_t type) {
  switch (type) {
    case DART_TYPE_INT:
      return {ARMCI_ACC_INT, ARMCI_INT};
    case DART_TYPE_LONG:
      return {ARMCI_ACC_LNG, ARMCI_LONG};
    case DART_TYPE_LONGLONG:
      return {kUnsupported, ARMCI_LONG_LONG};
    case DART_TYPE_FLOAT:
      return {ARMCI_ACC_FLT, ARMCI_FLOAT};
    case DART_TYPE_DOUBLE:
      return {ARMCI_ACC_DBL, ARMCI_DOUBLE};
    default:
      return {};
  }
}

/// Empty if ARMCI lacks the operation.
std::string to_armci_op(dart_operation_t op) {
  const std::array names{"", "min", "max", "", "+", "*", "band", "land", "bor", "lor"};
  return op < names.size() ? names.at(op) : "";
}

/// The remote blocks of a case, in ARMCI's strided and I/O vector forms.
struct TransferLayout {
  TransferLayout(const CaseSpec& spec, std::byte* origin_address, std::byte* target_address)
      : block(static_cast<int>(spec.block * spec.get_element_bytes())),
        counts{block, static_cast<int>(spec.count / spec.block)} {
    for (const std::size_t start : spec.get_block_starts<std::size_t>()) {
      origin_blocks.push_back(origin_address + origin_blocks.size() * block);
      target_blocks.push_back(target_address + start * spec.get_element_bytes());
    }
    vector = {spec.is_get() ? target_blocks.data() : origin_blocks.data(),
              spec.is_get() ? origin_blocks.data() : target_blocks.data(), block, counts[1]};
  }

  int block;
  int target_stride = 2 * block;
  std::array<int, 2> counts;
  std::vector<void*> origin_blocks;
  std::vector<void*> target_blocks;
  armci_giov_t vector{};
};

/// ARMCI is initialized per case, so that DART can restart in another.
class ArmciFixture : public Fixture {
 public:
  ArmciFixture(const CaseSpec& spec, const Buffers& buffers) : Fixture(spec, buffers), ranks_(spec.get_team_size()) {
    check_status(ARMCI_Init());
    std::iota(ranks_.begin(), ranks_.end(), spec.get_first_unit());
    if (spec.subteam) {
      ARMCI_Group_create(spec.get_team_size(), ranks_.data(), &group_);
    } else {
      ARMCI_Group_get_world(&group_);
    }
    if (spec.is_one_sided() && spec.get_team_rank() >= 0) {
      blocks_.resize(spec.get_team_size());
      check_status(ARMCI_Malloc_group(blocks_.data(), static_cast<armci_size_t>(pad_to_pages(spec.get_buffer_bytes())),
                                      &group_));
      buffers_.exposed =
          static_cast<std::byte*>(std::memset(blocks_[spec.get_team_rank()], 0, spec.get_buffer_bytes()));
    }
    if (spec.call == Call::kAllreduce) {
      buffers_.send = buffers_.recv;
    }
    if (spec.takes_lock()) {
      mutexes_ = ARMCIX_Create_mutexes_hdl(1, &group_);
    }
  }

  ~ArmciFixture() override {
    if (mutexes_ != nullptr) {
      check_status(ARMCIX_Destroy_mutexes_hdl(mutexes_));
    }
    if (!blocks_.empty()) {
      check_status(ARMCI_Free_group(blocks_[spec_.get_team_rank()], &group_));
    }
    if (spec_.subteam) {
      ARMCI_Group_free(&group_);
    }
    check_status(ARMCI_Finalize());
  }

  Batch make_batch(std::size_t thread_index) override {
    if (!spec_.is_one_sided()) {
      return spec_.moves_data() ? make_collective_batch() : make_resource_batch();
    }
    const Buffers slice = buffers_.get_thread_slice(spec_, thread_index);
    std::byte* target_address = static_cast<std::byte*>(blocks_.back()) + (slice.exposed - buffers_.exposed);
    switch (spec_.call) {
      case Call::kFetchAndOp:
        return spec_.type == DART_TYPE_INT
                   ? make_rmw_batch<int>(slice, target_address, ARMCI_FETCH_AND_ADD, ARMCI_SWAP)
                   : make_rmw_batch<long>(slice, target_address, ARMCI_FETCH_AND_ADD_LONG, ARMCI_SWAP_LONG);
      case Call::kAccumulate:
        return make_accumulate_batch(slice.send, target_address);
      default:
        return make_transfer_batch(spec_.is_put() ? slice.send : slice.recv, target_address);
    }
  }

 private:
  /// Repeats a blocking call. A write needs a fence to be complete at its target.
  template <typename Start>
  [[nodiscard]] Batch repeat_blocking(Start start) const {
    return spec_.is_get() ? repeat_checked(start) : repeat([start, target_rank = target_rank_](std::size_t) {
      check_status(start());
      ARMCI_Fence(target_rank);
    });
  }

  [[nodiscard]] Batch make_transfer_batch(std::byte* origin_address, std::byte* target_address) const {
    const bool is_put = spec_.is_put();
    void* src = is_put ? origin_address : target_address;
    void* dst = is_put ? target_address : origin_address;
    const int target_rank = target_rank_;
    const auto bytes = static_cast<int>(spec_.bytes());
    if (spec_.layout == Layout::kStrided) {
      return repeat_blocking([=, call = is_put ? ARMCI_PutS : ARMCI_GetS,
                              layout = std::make_shared<TransferLayout>(spec_, origin_address, target_address)] {
        return call(src, is_put ? &layout->block : &layout->target_stride, dst,
                    is_put ? &layout->target_stride : &layout->block, layout->counts.data(), 1, target_rank);
      });
    }
    if (spec_.layout == Layout::kIndexed) {
      return repeat_blocking([=, call = is_put ? ARMCI_PutV : ARMCI_GetV,
                              layout = std::make_shared<TransferLayout>(spec_, origin_address, target_address)] {
        return call(&layout->vector, 1, target_rank);
      });
    }
    if (spec_.completion == Completion::kSignal) {
      return repeat_blocking([=, flag = reinterpret_cast<int*>(target_address + spec_.get_signal_offset())] {
        return ARMCI_Put_flag(src, dst, bytes, flag, 1, target_rank);
      });
    }
    if (spec_.completion == Completion::kBlocking) {
      return repeat_blocking([=, call = is_put ? ARMCI_Put : ARMCI_Get] { return call(src, dst, bytes, target_rank); });
    }
    return make_nonblocking_batch(static_cast<std::byte*>(src), static_cast<std::byte*>(dst));
  }

  [[nodiscard]] Batch make_nonblocking_batch(std::byte* src, std::byte* dst) const {
    const bool is_put = spec_.is_put();
    const auto handle = spec_.has_handles() ? std::make_shared<armci_hdl_t>() : nullptr;
    auto start = [=, target_rank = target_rank_, call = is_put ? ARMCI_NbPut : ARMCI_NbGet,
                  bytes = static_cast<int>(spec_.bytes() / spec_.get_piece_count())](std::size_t piece,
                                                                                     std::size_t offset) {
      if (handle && piece == 0) {
        ARMCI_INIT_HANDLE(handle.get());
      }
      check_status(call(src + offset, dst + offset, bytes, target_rank, handle.get()));
    };
    const bool all_targets =
        spec_.completion == Completion::kFlushAll || spec_.completion == Completion::kFlushLocalAll;
    return repeat_in_pieces(spec_, start, [=, target_rank = target_rank_, tests = spec_.polls_handles()] {
      if (tests) {
        while (ARMCI_Test(handle.get()) != 0) {
        }
      } else if (handle) {
        check_status(ARMCI_Wait(handle.get()));
      } else if (!is_put) {
        check_status(all_targets ? ARMCI_WaitAll() : ARMCI_WaitProc(target_rank));
      }
      if (is_put) {
        all_targets ? ARMCI_AllFence() : ARMCI_Fence(target_rank);
      }
    });
  }

  [[nodiscard]] Batch make_accumulate_batch(std::byte* origin_address, std::byte* target_address) const {
    const int type = to_armci_type(spec_.type).accumulated;
    const int target_rank = target_rank_;
    const auto one =
        visit_type(spec_.type, [](auto zero) -> std::shared_ptr<void> { return std::make_shared<decltype(zero)>(1); });
    if (spec_.layout == Layout::kContiguous) {
      return repeat_blocking([=, bytes = static_cast<int>(spec_.bytes())] {
        return ARMCI_Acc(type, one.get(), origin_address, target_address, bytes, target_rank);
      });
    }
    return repeat_blocking([=, strided = spec_.layout == Layout::kStrided,
                            layout = std::make_shared<TransferLayout>(spec_, origin_address, target_address)] {
      return strided ? ARMCI_AccS(type, one.get(), origin_address, &layout->block, target_address,
                                  &layout->target_stride, layout->counts.data(), 1, target_rank)
                     : ARMCI_AccV(type, one.get(), &layout->vector, 1, target_rank);
    });
  }

  template <typename Integer>
  [[nodiscard]] Batch make_rmw_batch(const Buffers& slice, std::byte* target_address, int add, int swap) const {
    return repeat_checked([operand = reinterpret_cast<Integer*>(slice.send),
                           result = reinterpret_cast<Integer*>(slice.recv), target_address,
                           op = spec_.op == DART_OP_SUM ? add : swap, target_rank = target_rank_] {
      *result = *operand;
      return ARMCI_Rmw(op, result, target_address, static_cast<int>(*operand), target_rank);
    });
  }

  Batch make_collective_batch() {
    std::byte* send = buffers_.send;
    const auto n = static_cast<int>(spec_.count);
    ARMCI_Group* group = &group_;
    switch (spec_.call) {
      case Call::kBcast:
        return repeat(
            [=, root = ranks_[0]](std::size_t) { armci_msg_group_bcast_scope(SCOPE_ALL, send, n, root, group); });
      case Call::kAllreduce:
        return repeat([=, op = to_armci_op(spec_.op), type = to_armci_type(spec_.type).reduced](std::size_t) mutable {
          armci_msg_group_gop_scope(SCOPE_ALL, send, n, op.data(), type, group);
        });
      case Call::kPingPong:
        return repeat_ping_pong(
            [=, peer = 1 - get_rank()] {
              armci_msg_snd(0, send, n, peer);
              return 0;
            },
            [=, recv = buffers_.recv, peer = 1 - get_rank()] {
              int received = 0;
              armci_msg_rcv(0, recv, n, &received, peer);
              return received - n;
            });
      default:
        return repeat([=](std::size_t) { armci_msg_group_barrier(group); });
    }
  }

  Batch make_resource_batch() {
    ARMCI_Group* world = &group_;
    auto free_group = [](ARMCI_Group group) {
      ARMCI_Group_free(&group);
      return 0;
    };
    switch (spec_.call) {
      case Call::kTeamCreate:
        return repeat_create_destroy<ARMCI_Group>(
            [this](ARMCI_Group* created) {
              ARMCI_Group_create(static_cast<int>(ranks_.size()), ranks_.data(), created);
              return 0;
            },
            free_group);
      case Call::kTeamClone:
        return repeat_create_destroy<ARMCI_Group>(
            [=](ARMCI_Group* created) { return ARMCIX_Group_dup(world, created); }, free_group);
      case Call::kTeamSplit:
        return repeat_create_destroy<ARMCI_Group>(
            [=](ARMCI_Group* created) { return ARMCIX_Group_split(world, world->rank % 2, 0, created); }, free_group);
      case Call::kAllocate:
        return repeat([=, blocks = std::vector<void*>(ranks_.size()), bytes = spec_.bytes()](std::size_t) mutable {
          check_status(ARMCI_Malloc(blocks.data(), static_cast<armci_size_t>(bytes)));
          check_status(ARMCI_Free(blocks[world->rank]));
        });
      case Call::kLockCreate:
        return repeat([](std::size_t) {
          check_status(ARMCI_Create_mutexes(1));
          check_status(ARMCI_Destroy_mutexes());
        });
      default:
        return repeat_lock_unlock(
            spec_, [set = mutexes_] { ARMCIX_Lock_hdl(set, 0, 0); },
            [set = mutexes_] { return ARMCIX_Trylock_hdl(set, 0, 0) == 0; },
            [set = mutexes_] { ARMCIX_Unlock_hdl(set, 0, 0); });
    }
  }

  std::vector<int> ranks_;
  int target_rank_ = get_unit_count() - 1;
  ARMCI_Group group_{};
  std::vector<void*> blocks_;
  armcix_mutex_hdl_t mutexes_ = nullptr;
};

bool is_supported(const CaseSpec& spec) {
  using enum Call;
  if (spec.memory != Memory::kCollective || (kIsArmciMpi && spec.threads > 1)) {
    return false;
  }
  switch (spec.call) {
    case kAccumulate:
      return spec.op == DART_OP_SUM && to_armci_type(spec.type).accumulated != kUnsupported;
    case kFetchAndOp:
      return is_one_of(spec.op, {DART_OP_SUM, DART_OP_REPLACE}) &&
             is_one_of(spec.type, {DART_TYPE_INT, DART_TYPE_LONG});
    case kAllreduce:
      return !to_armci_op(spec.op).empty() && to_armci_type(spec.type).reduced != kUnsupported;
    default:
      return spec.takes_lock() || is_one_of(spec.call, {kPut, kGet, kBarrier, kBcast, kPingPong, kTeamCreate,
                                                        kTeamClone, kTeamSplit, kAllocate, kLockCreate});
  }
}

class ArmciBackend : public Backend {
 public:
  [[nodiscard]] std::string name() const override { return kIsArmciMpi ? "ARMCI-MPI" : "ARMCI"; }

  std::unique_ptr<Fixture> make_fixture(const CaseSpec& spec, const Buffers& buffers) override {
    return is_supported(spec) ? std::make_unique<ArmciFixture>(spec, buffers) : nullptr;
  }
};

}  // namespace
}  // namespace fletch::bench

fletch::bench::Backend* make_backend() { return new fletch::bench::ArmciBackend; }
