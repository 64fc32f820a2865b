// The sweep through dartx.hpp, on the runtime that the C backend has started.

#include <algorithm>
#include <dash/dart/if/dartx.hpp>
#include <functional>
#include <optional>

#include "bench/sweep/backend.hpp"

namespace fletch::bench {
namespace {

/// Repeats a call that throws if it fails.
template <typename Function>
Batch repeat_call(Function call) {
  return repeat([call](std::size_t) mutable { call(); });
}

template <typename T>
std::span<T> as_span(std::byte* buffer, std::size_t count) {
  return {reinterpret_cast<T*>(buffer), count};
}

class CppFixture : public Fixture {
 public:
  CppFixture(const CaseSpec& spec, const Buffers& buffers) : Fixture(spec, buffers) {
    if (spec.subteam) {
      team_ = subteam_ = team_.split(spec.get_team_rank() < 0 ? DARTX_COLOR_NONE : 0);
    }
    if (team_ && spec.is_one_sided()) {
      memory_ = {team_, spec.get_buffer_bytes()};
      buffers_.exposed = memory_.local().data();
      std::ranges::fill(memory_.local(), std::byte{});
    }
    if (spec.takes_lock()) {
      lock_.emplace(team_);
    }
  }

  Batch make_batch(std::size_t thread_index) override {
    if (spec_.is_put() || spec_.is_get()) {
      return make_transfer_batch(thread_index);
    }
    if (spec_.is_one_sided()) {
      return visit_type(spec_.type,
                        [this, thread_index](auto zero) { return make_atomic_batch<decltype(zero)>(thread_index); });
    }
    if (spec_.op == kCustomSum) {
      return make_reduction_batch<long>(std::plus<>());
    }
    if (spec_.call == Call::kAllreduce) {
      return visit_type(spec_.type, [this](auto zero) { return make_allreduce_batch<decltype(zero)>(get_op()); });
    }
    if (spec_.type == DART_TYPE_DOUBLE) {
      return make_reduction_batch<double>(get_op());
    }
    return spec_.moves_data() ? make_data_movement_batch() : make_resource_batch();
  }

 private:
  [[nodiscard]] dartx::Op get_op() const { return static_cast<dartx::Op>(spec_.op); }

  template <typename T>
  [[nodiscard]] dartx::GlobalPtr<T> get_remote_pointer(std::size_t thread_index, std::size_t offset) const {
    return dartx::GlobalPtr<T>(memory_.at(team_.size() - 1, thread_index * spec_.get_slice_bytes() + offset).handle());
  }

  [[nodiscard]] Batch make_transfer_batch(std::size_t thread_index) const {
    const dartx::GlobalSpan target_address(get_remote_pointer<std::byte>(thread_index, spec_.misalignment),
                                           spec_.count);
    const std::span send(buffers_.get_thread_slice(spec_, thread_index).send, spec_.count);
    const std::span recv(buffers_.get_thread_slice(spec_, thread_index).recv, spec_.count);
    switch (spec_.completion) {
      case Completion::kBlocking:
        return spec_.is_put() ? repeat_call([=] { target_address.put(send); })
                              : repeat_call([=] { target_address.get(recv); });
      case Completion::kWait:
        return spec_.is_put() ? repeat_call([=] { target_address.put_async(send).get(); })
                              : repeat_call([=] { target_address.get_async(recv).get(); });
      case Completion::kTest:
        return repeat_call([=] {
          for (auto put = target_address.put_async(send); !put.ready();) {
          }
        });
      default:
        return repeat_call(
            [=, this, signal = get_remote_pointer<std::uint64_t>(thread_index, spec_.get_signal_offset())] {
              target_address.put_signal(send, signal, 1);
              memory_.flush();
            });
    }
  }

  template <typename T>
  [[nodiscard]] Batch make_atomic_batch(std::size_t thread_index) const {
    const dartx::GlobalSpan target_address(get_remote_pointer<T>(thread_index, 0), spec_.count);
    const dartx::AtomicRef word(target_address.data());
    const auto send = as_span<T>(buffers_.get_thread_slice(spec_, thread_index).send, spec_.count);
    T* recv = as_span<T>(buffers_.get_thread_slice(spec_, thread_index).recv, 1).data();
    if (spec_.call == Call::kAccumulate) {
      return repeat_call([=, this, operation = get_op()] {
        send.size() == 1 ? word.apply(operation, send[0]) : target_address.accumulate(send, operation);
        memory_.flush();
      });
    }
    if constexpr (std::integral<T>) {
      if (spec_.call == Call::kCompareAndSwap) {
        return repeat([=, operands = send.data()](std::size_t i) {
          *recv = operands[(i + 1) % 2];
          word.compare_exchange(*recv, operands[i % 2]);
        });
      }
    }
    return spec_.op == DART_OP_NO_OP
               ? repeat_call([=] { *recv = word.load(); })
               : repeat_call([=, operation = get_op()] { *recv = word.fetch(operation, send[0]); });
  }

  template <typename T, typename Combine>
  [[nodiscard]] Batch make_allreduce_batch(Combine combine) const {
    return repeat_call([team = team_, send = as_span<T>(buffers_.send, spec_.count),
                        recv = as_span<T>(buffers_.recv, spec_.count),
                        combine] { dartx::allreduce(team, send, recv, combine); });
  }

  template <typename T, typename Combine>
  [[nodiscard]] Batch make_reduction_batch(Combine combine) const {
    const dartx::TeamView team = team_;
    const auto send = as_span<T>(buffers_.send, spec_.count);
    const auto recv = as_span<T>(buffers_.recv, spec_.count);
    switch (spec_.call) {
      case Call::kReduce:
        return repeat_call([=] { dartx::reduce(team, send, recv, combine, 0); });
      case Call::kScan:
        return repeat_call([=] { dartx::inclusive_scan(team, send, recv, combine); });
      case Call::kExscan:
        return repeat_call([=] { dartx::exclusive_scan(team, send, recv, combine); });
      case Call::kIallreduce:
        return repeat_call([=] { recv[0] = dartx::allreduce_async(team, send[0], combine).get(); });
      default:
        return make_allreduce_batch<T>(combine);
    }
  }

  Batch make_data_movement_batch() {
    const dartx::TeamView team = team_;
    const std::size_t n = spec_.count;
    auto send = as_span<unsigned char>(buffers_.send, n);
    const auto recv = as_span<unsigned char>(buffers_.recv, n);
    const auto send_all = as_span<unsigned char>(buffers_.send, n * team.size());
    const auto recv_all = as_span<unsigned char>(buffers_.recv, n * team.size());
    switch (spec_.call) {
      case Call::kBcast:
        return repeat_call([=] { dartx::broadcast(team, send, 0); });
      case Call::kScatter:
        return repeat_call([=] { dartx::scatter(team, send_all, recv, 0); });
      case Call::kGather:
        return repeat_call([=] { dartx::gather(team, send, recv_all, 0); });
      case Call::kAllgather:
        return repeat_call([=] { dartx::allgather(team, send, recv_all); });
      case Call::kAlltoall:
        return repeat_call([=] { dartx::alltoall(team, send_all, recv_all); });
      case Call::kAlltoallv:
        return repeat_call([=, this, counts = std::vector(team.size(), n)] {
          received_ = dartx::alltoallv(team, send_all, counts);
          buffers_.recv = reinterpret_cast<std::byte*>(received_.data());
        });
      case Call::kIbarrier:
        return repeat_call([=] { dartx::barrier_async(team).get(); });
      case Call::kIbcast:
        return repeat_call([=] { dartx::broadcast_async(team, send, 0).get(); });
      default:
        return repeat_call([=] { team.barrier(); });
    }
  }

  Batch make_resource_batch() {
    const dartx::TeamView team = team_;
    const auto all = std::make_shared<dartx::Group>(team.group());
    const auto first = std::make_shared<dartx::Group>(dartx::Group{0});
    const auto rest = std::make_shared<dartx::Group>(team.group());
    rest->erase(0);
    switch (spec_.call) {
      case Call::kTeamCreate:
        return repeat_call([=] { do_not_optimize(team.subteam(*all).id()); });
      case Call::kTeamClone:
        return repeat_call([=] { do_not_optimize(team.clone().id()); });
      case Call::kTeamSplit:
        return repeat_call([=] { do_not_optimize(team.split(team.rank() % 2).id()); });
      case Call::kAllocate:
        return repeat_call([=, bytes = spec_.bytes()] { const dartx::Allocation<std::byte> memory(team, bytes); });
      case Call::kLockCreate:
        return repeat_call([=] { const dartx::Lock lock(team); });
      case Call::kGroupOfTeam:
        return repeat_call([=] { do_not_optimize(team.group().handle()); });
      case Call::kGroupUnion:
        return repeat_call([=] { do_not_optimize((*first | *rest).handle()); });
      case Call::kGroupIntersect:
        return repeat_call([=] { do_not_optimize((*all & *rest).handle()); });
      case Call::kGroupEdit:
        return repeat_call([=] {
          rest->insert(0);
          rest->erase(0);
        });
      default:
        return repeat_lock_unlock(
            spec_, [this] { lock_->lock(); }, [this] { return lock_->try_lock(); }, [this] { lock_->unlock(); });
    }
  }

  dartx::Team subteam_;
  dartx::TeamView team_ = dartx::all_units();
  dartx::Allocation<std::byte> memory_;
  std::optional<dartx::Lock> lock_;
  std::vector<unsigned char> received_;
};

bool is_supported(const CaseSpec& spec) {
  using enum Call;
  if (!spec.is_contiguous_collective() || spec.op == DART_OP_MINMAX) {
    return false;
  }
  if (spec.is_put() || spec.is_get()) {
    return is_one_of(spec.completion,
                     {Completion::kBlocking, Completion::kSignal, Completion::kWait, Completion::kTest});
  }
  return spec.is_one_sided() || spec.takes_lock() || (spec.call == kIallreduce && spec.count == 1) ||
         is_one_of(spec.call, {kBarrier,     kBcast,      kScatter,        kGather,    kAllgather, kAlltoall,
                               kAllreduce,   kReduce,     kAlltoallv,      kScan,      kExscan,    kIbarrier,
                               kIbcast,      kTeamCreate, kTeamClone,      kTeamSplit, kAllocate,  kLockCreate,
                               kGroupOfTeam, kGroupUnion, kGroupIntersect, kGroupEdit});
}

class CppBackend : public Backend {
 public:
  [[nodiscard]] std::string name() const override { return "C++"; }

  std::unique_ptr<Fixture> make_fixture(const CaseSpec& spec, const Buffers& buffers) override {
    return is_supported(spec) ? std::make_unique<CppFixture>(spec, buffers) : nullptr;
  }
};

}  // namespace
}  // namespace fletch::bench

fletch::bench::Backend* make_backend() { return new fletch::bench::CppBackend; }
