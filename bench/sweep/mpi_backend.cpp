// The sweep in plain MPI. Windows, datatypes and groups are made beforehand.

#include <array>
#include <optional>

#include "bench/support/communicators.hpp"
#include "bench/support/window.hpp"
#include "bench/sweep/backend.hpp"

namespace fletch::bench {
namespace {

MPI_Datatype to_mpi_type(dart_datatype_t type) {
  const std::array types{MPI_DATATYPE_NULL,      MPI_UNSIGNED_CHAR, MPI_SHORT,         MPI_INT,
                         MPI_UNSIGNED,           MPI_LONG,          MPI_UNSIGNED_LONG, MPI_LONG_LONG,
                         MPI_UNSIGNED_LONG_LONG, MPI_FLOAT,         MPI_DOUBLE,        MPI_LONG_DOUBLE};
  return types.at(type);
}

MPI_Op to_mpi_op(dart_operation_t op) {
  const std::array ops{MPI_OP_NULL, MPI_MIN, MPI_MAX,  MPI_OP_NULL, MPI_SUM,     MPI_PROD,  MPI_BAND,   MPI_LAND,
                       MPI_BOR,     MPI_LOR, MPI_BXOR, MPI_LXOR,    MPI_REPLACE, MPI_NO_OP, MPI_OP_NULL};
  return ops.at(op);
}

WindowKind get_window_kind(Memory memory) {
  if (memory == Memory::kCollective) {
    return WindowKind::kAllocated;
  }
  return memory == Memory::kRegistered ? WindowKind::kCreated : WindowKind::kDynamic;
}

class MpiFixture : public Fixture {
 public:
  MpiFixture(const CaseSpec& spec, const Buffers& buffers) : Fixture(spec, buffers) {
    if (spec.subteam) {
      MPI_Comm_split(MPI_COMM_WORLD, spec.get_team_rank() < 0 ? MPI_UNDEFINED : 0, 0, &comm_);
    }
    if (spec.is_one_sided() && comm_ != MPI_COMM_NULL) {
      buffers_.exposed =
          window_.emplace(spec.get_buffer_bytes(), get_window_kind(spec.memory), comm_).local<std::byte>();
    }
    if (spec.layout != Layout::kContiguous) {
      create_target_type();
    }
    if (spec.op == kCustomSum) {
      MPI_Op_create([](void* in, void* inout, int* count, MPI_Datatype*) { add_longs(in, inout, *count); }, 1, &op_);
    }
  }

  ~MpiFixture() override {
    window_.reset();
    if (remote_type_ != type_) {
      MPI_Type_free(&remote_type_);
    }
    if (spec_.op == kCustomSum) {
      MPI_Op_free(&op_);
    }
    if (spec_.subteam && comm_ != MPI_COMM_NULL) {
      MPI_Comm_free(&comm_);
    }
  }

  Batch make_batch(std::size_t thread_index) override {
    if (spec_.is_one_sided()) {
      return make_one_sided_batch(thread_index);
    }
    return spec_.moves_data() ? make_collective_batch() : make_resource_batch();
  }

 private:
  void create_target_type() {
    const auto starts = spec_.get_block_starts<int>();
    const int blocks = static_cast<int>(starts.size());
    const int block = static_cast<int>(spec_.block);
    if (spec_.layout == Layout::kStrided) {
      MPI_Type_vector(blocks, block, 2 * block, type_, &remote_type_);
    } else {
      MPI_Type_create_indexed_block(blocks, block, starts.data(), type_, &remote_type_);
    }
    MPI_Type_commit(&remote_type_);
  }

  [[nodiscard]] Batch make_one_sided_batch(std::size_t thread_index) const {
    const int target_rank = spec_.get_team_size() - 1;
    const MPI_Aint displacement =
        window_->base(target_rank) + static_cast<MPI_Aint>(thread_index * spec_.get_slice_bytes() + spec_.misalignment);
    std::byte* send = buffers_.get_thread_slice(spec_, thread_index).send;
    std::byte* recv = buffers_.get_thread_slice(spec_, thread_index).recv;
    const int n = static_cast<int>(spec_.count);
    const int target_count = remote_type_ == type_ ? n : 1;
    const std::size_t bytes = spec_.bytes();
    MPI_Datatype type = type_;
    MPI_Datatype target_type = remote_type_;
    MPI_Op op = op_;
    MPI_Win window = *window_;
    auto repeat_with_flush = [target_rank, window](auto start) {
      return repeat([=](std::size_t i) {
        start(i);
        MPI_Win_flush(target_rank, window);
      });
    };
    if (spec_.completion == Completion::kSignal) {
      return repeat_with_flush(
          [=, signal = displacement + static_cast<MPI_Aint>(spec_.get_signal_offset()), one = 1L](std::size_t) {
            MPI_Put(send, n, type, target_rank, displacement, n, type, window);
            MPI_Win_flush(target_rank, window);
            MPI_Accumulate(&one, 1, MPI_LONG, target_rank, signal, 1, MPI_LONG, MPI_REPLACE, window);
          });
    }
    if (spec_.get_piece_count() > 1) {
      auto start = [=, is_put = spec_.is_put(), part = n / static_cast<int>(kPieceCount)](std::size_t,
                                                                                          std::size_t offset) {
        const MPI_Aint piece_displacement = displacement + static_cast<MPI_Aint>(offset);
        is_put ? MPI_Put(send + offset, part, type, target_rank, piece_displacement, part, type, window)
               : MPI_Get(recv + offset, part, type, target_rank, piece_displacement, part, type, window);
      };
      return repeat_in_pieces(spec_, start, [=] { MPI_Win_flush(target_rank, window); });
    }
    if (spec_.is_put()) {
      return repeat_with_flush(
          [=](std::size_t) { MPI_Put(send, n, type, target_rank, displacement, target_count, target_type, window); });
    }
    if (spec_.is_get()) {
      return repeat_with_flush(
          [=](std::size_t) { MPI_Get(recv, n, type, target_rank, displacement, target_count, target_type, window); });
    }
    if (spec_.call == Call::kAccumulate) {
      return repeat_with_flush([=](std::size_t) {
        MPI_Accumulate(send, n, type, target_rank, displacement, target_count, target_type, op, window);
      });
    }
    if (spec_.call == Call::kFetchAndOp) {
      return repeat_with_flush(
          [=](std::size_t) { MPI_Fetch_and_op(send, recv, type, target_rank, displacement, op, window); });
    }
    return repeat_with_flush([=](std::size_t i) {
      MPI_Compare_and_swap(send + i % 2 * bytes, send + (i + 1) % 2 * bytes, recv, type, target_rank, displacement,
                           window);
    });
  }

  [[nodiscard]] Batch make_collective_batch() const {
    std::byte* send = buffers_.send;
    std::byte* recv = buffers_.recv;
    const int n = static_cast<int>(spec_.count);
    const int* sizes = sizes_.data();
    const int* starts = starts_.data();
    MPI_Datatype type = type_;
    MPI_Op op = op_;
    MPI_Comm comm = comm_;
    const int me = get_rank();
    const int units = get_unit_count();
    switch (spec_.call) {
      case Call::kBcast:
        return repeat_checked([=] { return MPI_Bcast(send, n, type, 0, comm); });
      case Call::kScatter:
        return repeat_checked([=] { return MPI_Scatter(send, n, type, recv, n, type, 0, comm); });
      case Call::kGather:
        return repeat_checked([=] { return MPI_Gather(send, n, type, recv, n, type, 0, comm); });
      case Call::kAllgather:
        return repeat_checked([=] { return MPI_Allgather(send, n, type, recv, n, type, comm); });
      case Call::kAllgatherv:
        return repeat_checked([=] { return MPI_Allgatherv(send, n, type, recv, sizes, starts, type, comm); });
      case Call::kAlltoall:
        return repeat_checked([=] { return MPI_Alltoall(send, n, type, recv, n, type, comm); });
      case Call::kAllreduce:
        return repeat_checked([=] { return MPI_Allreduce(send, recv, n, type, op, comm); });
      case Call::kReduce:
        return repeat_checked([=] { return MPI_Reduce(send, recv, n, type, op, 0, comm); });
      case Call::kRing:
        return repeat_checked([=, right = (me + 1) % units, left = (me + units - 1) % units] {
          return MPI_Sendrecv(send, n, type, right, 0, recv, n, type, left, 0, comm, MPI_STATUS_IGNORE);
        });
      case Call::kPingPong:
        return repeat_ping_pong([=] { return MPI_Send(send, n, type, 1 - me, 0, comm); },
                                [=] { return MPI_Recv(recv, n, type, 1 - me, 0, comm, MPI_STATUS_IGNORE); });
      case Call::kAlltoallv:
        return repeat_checked(
            [=] { return MPI_Alltoallv(send, sizes, starts, type, recv, sizes, starts, type, comm); });
      case Call::kGatherv:
        return repeat_checked([=] { return MPI_Gatherv(send, n, type, recv, sizes, starts, type, 0, comm); });
      case Call::kScatterv:
        return repeat_checked([=] { return MPI_Scatterv(send, sizes, starts, type, recv, n, type, 0, comm); });
      case Call::kScan:
        return repeat_checked([=] { return MPI_Scan(send, recv, n, type, op, comm); });
      case Call::kExscan:
        return repeat_checked([=] { return MPI_Exscan(send, recv, n, type, op, comm); });
      case Call::kIbarrier:
        return repeat_start_wait([=](MPI_Request* request) { return MPI_Ibarrier(comm, request); });
      case Call::kIbcast:
        return repeat_start_wait([=](MPI_Request* request) { return MPI_Ibcast(send, n, type, 0, comm, request); });
      case Call::kIallreduce:
        return repeat_start_wait(
            [=](MPI_Request* request) { return MPI_Iallreduce(send, recv, n, type, op, comm, request); });
      default:
        return repeat_checked([=] { return MPI_Barrier(comm); });
    }
  }

  [[nodiscard]] Batch make_resource_batch() const {
    const auto bytes = static_cast<MPI_Aint>(spec_.bytes());
    auto free_comm = [](MPI_Comm comm) { return MPI_Comm_free(&comm); };
    auto free_window = [](MPI_Win window) { return MPI_Win_free(&window); };
    switch (spec_.call) {
      case Call::kTeamCreate:
        return make_comm_create_variant().run;
      case Call::kTeamSplit:
        return make_comm_split_variant(0, get_rank() % 2, 0).run;
      case Call::kTeamFromGroup:
        return repeat_create_destroy<MPI_Comm>(
            [all = make_group(0, get_unit_count() - 1)](MPI_Comm* comm) {
              return MPI_Comm_create_group(MPI_COMM_WORLD, *all, 0, comm);
            },
            free_comm);
      case Call::kTeamClone:
      case Call::kTeamFromComm:
      case Call::kTeamToComm:
        return repeat_create_destroy<MPI_Comm>([](MPI_Comm* comm) { return MPI_Comm_dup(MPI_COMM_WORLD, comm); },
                                               free_comm);
      case Call::kAllocate:
        return repeat_create_destroy<MPI_Win>(
            [bytes](MPI_Win* window) {
              void* memory = nullptr;
              return MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, window);
            },
            free_window);
      default:
        return repeat_create_destroy<MPI_Win>(
            [bytes, own = buffers_.send](MPI_Win* window) {
              return MPI_Win_create(own, bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, window);
            },
            free_window);
    }
  }

  template <typename Start>
  static Batch repeat_start_wait(Start start) {
    return repeat_create_destroy<MPI_Request>(
        start, [](MPI_Request request) { return MPI_Wait(&request, MPI_STATUS_IGNORE); });
  }

  MPI_Comm comm_ = MPI_COMM_WORLD;
  std::optional<Window> window_;
  MPI_Datatype type_ = to_mpi_type(spec_.type);
  MPI_Datatype remote_type_ = type_;
  MPI_Op op_ = to_mpi_op(spec_.op);
  std::vector<int> sizes_ = std::vector<int>(spec_.get_team_size(), static_cast<int>(spec_.count));
  std::vector<int> starts_ = spec_.get_displacements<int>();
};

class MpiBackend : public Backend {
 public:
  [[nodiscard]] std::string name() const override {
#ifdef OPEN_MPI
    return "Open MPI";
#else
    return "MPICH";
#endif
  }

  std::unique_ptr<Fixture> make_fixture(const CaseSpec& spec, const Buffers& buffers) override {
    const bool is_supported = spec.call <= Call::kRegister && spec.op != DART_OP_MINMAX;
    return is_supported ? std::make_unique<MpiFixture>(spec, buffers) : nullptr;
  }
};

}  // namespace

std::unique_ptr<Backend> make_mpi_backend() { return std::make_unique<MpiBackend>(); }

}  // namespace fletch::bench
