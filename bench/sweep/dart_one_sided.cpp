#include <array>

#include "bench/sweep/dart_backend.hpp"

namespace fletch::bench {
namespace {

dart_gptr_t operator+(dart_gptr_t pointer, std::size_t bytes) {
  pointer.addr_or_offs.offset += bytes;
  return pointer;
}

/// Repeats `start(i)` and a flush.
template <auto kFlush = dart_flush, typename Start>
Batch repeat_with_flush(dart_gptr_t target_address, Start start) {
  return repeat([=](std::size_t i) {
    check_status(start(i));
    check_status(kFlush(target_address));
  });
}

/// Repeats `start(offset, &handle)` for each piece, followed by the completion call that `spec.completion` selects.
template <typename Start>
Batch repeat_with_handles(const CaseSpec& spec, Start start) {
  const auto handles = std::make_shared<std::array<dart_handle_t, kPieceCount>>();
  dart_handle_t* all = handles->data();
  auto complete_with = [&](auto completion) {
    return repeat_in_pieces(
        spec, [=](std::size_t piece, std::size_t offset) { check_status(start(offset, &(*handles)[piece])); },
        completion);
  };
  auto poll_with = [&](auto test) {
    return complete_with([test] {
      for (std::int32_t done = 0; done == 0;) {
        check_status(test(&done));
      }
    });
  };
  switch (spec.completion) {
    case Completion::kWait:
      return repeat_start_wait([start](dart_handle_t* handle) { return start(0, handle); });
    case Completion::kWaitLocal:
      return complete_with([all] { check_status(dart_wait_local(all)); });
    case Completion::kWaitall:
      return complete_with([all] { check_status(dart_waitall(all, kPieceCount)); });
    case Completion::kWaitallLocal:
      return complete_with([all] { check_status(dart_waitall_local(all, kPieceCount)); });
    case Completion::kTest:
      return poll_with([all](std::int32_t* done) { return dart_test(all, done); });
    case Completion::kTestLocal:
      return poll_with([all](std::int32_t* done) { return dart_test_local(all, done); });
    case Completion::kTestall:
      return poll_with([all](std::int32_t* done) { return dart_testall(all, kPieceCount, done); });
    default:
      return poll_with([all](std::int32_t* done) { return dart_testall_local(all, kPieceCount, done); });
  }
}

Batch make_put_batch(const CaseSpec& spec, const std::byte* send, dart_gptr_t target_address,
                     dart_datatype_t target_type) {
  const std::size_t n = spec.count / spec.get_piece_count();
  const dart_datatype_t type = spec.type;
  auto put = [=](std::size_t) { return dart_put(target_address, send, n, type, target_type); };
  switch (spec.completion) {
    case Completion::kBlocking:
      return repeat_checked([=] { return dart_put_blocking(target_address, send, n, type, target_type); });
    case Completion::kFlush:
      return repeat_with_flush(target_address, put);
    case Completion::kFlushAll:
      return repeat_with_flush<dart_flush_all>(target_address, put);
    case Completion::kSignal:
      return repeat_with_flush(target_address,
                               [=, signal = target_address + spec.get_signal_offset(), one = 1UL](std::size_t) {
#ifdef FLETCH_EXTENSIONS
                                 return dartx_put_signal(target_address, send, n, type, signal, one, DART_OP_REPLACE);
#else
        check_status(dart_put_blocking(target_address, send, n, type, type));
        return dart_accumulate(signal, &one, 1, DART_TYPE_ULONG, DART_OP_REPLACE);
#endif
                               });
    default:
      return repeat_with_handles(spec, [=](std::size_t offset, dart_handle_t* handle) {
        return dart_put_handle(target_address + offset, send + offset, n, type, target_type, handle);
      });
  }
}

Batch make_get_batch(const CaseSpec& spec, std::byte* recv, dart_gptr_t target_address, dart_datatype_t target_type) {
  const std::size_t n = spec.count / spec.get_piece_count();
  const dart_datatype_t type = spec.type;
  auto get = [=](std::size_t) { return dart_get(recv, target_address, n, target_type, type); };
  switch (spec.completion) {
    case Completion::kBlocking:
      return repeat_checked([=] { return dart_get_blocking(recv, target_address, n, target_type, type); });
    case Completion::kFlush:
      return repeat_with_flush(target_address, get);
    case Completion::kFlushLocal:
      return repeat_with_flush<dart_flush_local>(target_address, get);
    case Completion::kFlushLocalAll:
      return repeat_with_flush<dart_flush_local_all>(target_address, get);
    default:
      return repeat_with_handles(spec, [=](std::size_t offset, dart_handle_t* handle) {
        return dart_get_handle(recv + offset, target_address + offset, n, target_type, type, handle);
      });
  }
}

Batch make_accumulate_batch(const CaseSpec& spec, const std::byte* send, dart_gptr_t target_address) {
  const dart_datatype_t type = spec.type;
  const dart_operation_t op = spec.op;
  if (spec.layout == Layout::kContiguous) {
    auto* accumulate = spec.completion == Completion::kBlocking ? dart_accumulate_blocking_local : dart_accumulate;
    return repeat_with_flush(
        target_address, [=, n = spec.count](std::size_t) { return accumulate(target_address, send, n, type, op); });
  }
  const std::size_t length = spec.block;
  const std::size_t element = spec.get_element_bytes();
#ifdef FLETCH_EXTENSIONS
  if (spec.layout == Layout::kStrided) {
    return repeat_with_flush(target_address, [=, blocks = spec.count / length, step = length * element](std::size_t) {
      return dartx_accumulate_strided(target_address, 2 * step, send, step, blocks, length, type, nullptr);
    });
  }
#endif
  // DART accumulates basic types only.
  return repeat_with_flush(target_address, [=, starts = spec.get_block_starts<std::size_t>()](std::size_t) {
    for (std::size_t block = 0; block < starts.size(); ++block) {
      check_status(
          dart_accumulate(target_address + starts[block] * element, send + block * length * element, length, type, op));
    }
    return DART_OK;
  });
}

}  // namespace

Batch make_dart_one_sided_batch(const CaseSpec& spec, const Buffers& buffers, dart_gptr_t target_address,
                                dart_datatype_t target_type) {
  const std::byte* send = buffers.send;
  std::byte* recv = buffers.recv;
  const dart_datatype_t type = spec.type;
  switch (spec.call) {
    case Call::kPut:
      return make_put_batch(spec, send, target_address, target_type);
    case Call::kGet:
      return make_get_batch(spec, recv, target_address, target_type);
    case Call::kAccumulate:
      return make_accumulate_batch(spec, send, target_address);
    case Call::kFetchAndOp:
      return repeat_with_flush(target_address, [=, op = spec.op](std::size_t) {
        return dart_fetch_and_op(target_address, send, recv, type, op);
      });
    default:
      return repeat_with_flush(target_address, [=, bytes = spec.bytes()](std::size_t i) {
        return dart_compare_and_swap(target_address, send + i % 2 * bytes, send + (i + 1) % 2 * bytes, recv, type);
      });
  }
}

}  // namespace fletch::bench
