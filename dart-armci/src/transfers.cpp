#include "dart-armci/src/transfers.hpp"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <functional>
#include <span>
#include <vector>

#include "dart-base/src/util/assert.hpp"

namespace fletch::armci {
namespace {

/// dart_accumulate copies operands of up to this size before it returns.
constexpr size_t kMaxEagerCopyBytes = 1024;
/// Limits of one transfer with indexed types. With fewer segments, the runtime's own aggregation is faster.
constexpr size_t kMinIndexedSegments = 32;
constexpr size_t kMaxIndexedBytes = size_t{128} << 10;

dart_gptr_t make_gptr(const Block& block, const void* address) {
  dart_gptr_t gptr{};
  dart_gptr_setunit(&gptr, block.unit);
  gptr.segid = block.segment;
  gptr.teamid = block.team;
  gptr.addr_or_offs.offset = reinterpret_cast<uintptr_t>(address) - block.base;
  return gptr;
}

void require_aligned(const void* address, size_t alignment) {
  if ((reinterpret_cast<uintptr_t>(address) & (alignment - 1)) != 0) {
    fail("remote address {} is not aligned to {} bytes", address, alignment);
  }
}

/// Whether each segment starts after the end of the one before it.
template <typename Iterator>
bool is_ascending_and_disjoint(const Iterator& first, const Iterator& last, size_t bytes) {
  const auto overlaps = [bytes](const void* left, const void* right) {
    return reinterpret_cast<uintptr_t>(left) + bytes > reinterpret_cast<uintptr_t>(right);
  };
  return std::adjacent_find(first, last, overlaps) == last;
}

void start_copy(TransferKind kind, const Block& block, void* src, void* dst, size_t bytes,
                dart_datatype_t from = DART_TYPE_BYTE, dart_datatype_t to = DART_TYPE_BYTE) {
  check_result(kind == TransferKind::kGet ? dart_get(dst, make_gptr(block, src), bytes, from, to)
                                          : dart_put(make_gptr(block, dst), src, bytes, from, to));
}

using Addresses = std::span<void* const>;

/// `dst` is in ascending order.
void start_indexed_copy(TransferKind kind, const Block& block, size_t bytes, Addresses src, Addresses dst) {
  FLETCH_ASSERT(src.size() == dst.size() && is_ascending_and_disjoint(dst.begin(), dst.end(), bytes));
  void* lowest_src = *std::min_element(src.begin(), src.end(), std::less<>());
  const TransferType from(bytes, src, lowest_src);
  const TransferType to(bytes, dst, dst[0]);
  start_copy(kind, block, lowest_src, dst[0], dst.size() * bytes, from.get(), to.get());
}

/// Uses one indexed transfer if there are enough segments and `dst` is disjoint and sorted, in either direction: Global
/// Arrays passes descending addresses.
void start_segment_copies(TransferKind kind, const Block& block, size_t bytes, Addresses src, Addresses dst) {
  const bool use_indexed_type = dst.size() >= kMinIndexedSegments;
  if (use_indexed_type && is_ascending_and_disjoint(dst.begin(), dst.end(), bytes)) {
    start_indexed_copy(kind, block, bytes, src, dst);
  } else if (use_indexed_type && is_ascending_and_disjoint(dst.rbegin(), dst.rend(), bytes)) {
    start_indexed_copy(kind, block, bytes, std::vector(src.rbegin(), src.rend()),
                       std::vector(dst.rbegin(), dst.rend()));
  } else {
    for (size_t i = 0; i < dst.size(); ++i) start_copy(kind, block, src[i], dst[i], bytes);
  }
}

void accumulate_plane(const Scaling& scaling, const Plane& plane, const std::byte* src, dart_gptr_t dst) {
  const auto accumulate_rows = [&](const std::byte* values, size_t stride) {
    check_result(dartx_accumulate_strided(dst, plane.rows.dst_stride, values, stride, plane.rows.count,
                                          scaling.count_reals(plane.block_bytes), scaling.real_type(),
                                          scaling.get_real_factor()));
  };
  if (scaling.has_imaginary_part()) {
    accumulate_rows(scaling.multiply(plane, src).data(), plane.block_bytes);
  } else {
    accumulate_rows(src, plane.rows.src_stride);
  }
}

void accumulate_block(const Scaling& scaling, size_t bytes, const void* src, dart_gptr_t dst) {
  if (scaling.is_identity() && bytes <= kMaxEagerCopyBytes) {
    return check_result(dart_accumulate(dst, src, scaling.count_reals(bytes), scaling.real_type(), DART_OP_SUM));
  }
  accumulate_plane(scaling, {bytes, {1, bytes, bytes}}, static_cast<const std::byte*>(src), dst);
}

/// Orders a shared-memory copy with the caller's other memory accesses.
template <typename Copy>
void copy_with_fences(Copy copy) {
  std::atomic_thread_fence(std::memory_order_release);
  copy();
  std::atomic_thread_fence(std::memory_order_acquire);
}

}  // namespace

[[gnu::flatten]] void Transfers::transfer_contiguous(const Operation& operation, void* src, void* dst, int bytes) {
  const bool is_get = operation.kind == TransferKind::kGet;
  if (bytes > 0 && src != nullptr && dst != nullptr) {
    const Block block = memory_.find_block(operation.proc, is_get ? src : dst, bytes);
    // Fast path: a single-node allocation never has pending transfers, so there are no conflicts to complete.
    if (!block.spans_nodes) {
      const dart_gptr_t remote = make_gptr(block, is_get ? src : dst);
      if (is_get) return check_result(dart_get_blocking(dst, remote, bytes, DART_TYPE_BYTE, DART_TYPE_BYTE));
      if (operation.kind == TransferKind::kPut) return copy_with_fences([=] { copy_segments(bytes, 1, &src, &dst); });
      operation.scaling->require_whole_elements(bytes);
      require_aligned(dst, operation.scaling->real_bytes());
      accumulate_block(*operation.scaling, bytes, src, remote);
      return check_result(dart_flush(remote));
    }
  }
  transfer_strided(operation, src, dst, Layout(bytes));
}

[[gnu::noinline]] void Transfers::transfer_strided(const Operation& operation, void* src, void* dst,
                                                   const Layout& layout) {
  if (layout.empty()) return world_.require_rank(operation.proc);
  const bool is_get = operation.kind == TransferKind::kGet;
  const void* remote = is_get ? src : dst;
  const size_t extent = is_get ? layout.src_extent() : layout.dst_extent();
  const Block block = memory_.find_block(operation.proc, remote, extent);
  require_pointer(is_get ? dst : src, is_get ? "dst" : "src");
  if (const Scaling* scaling = operation.scaling) {
    scaling->require_whole_elements(layout.block_bytes());
    require_aligned(dst, scaling->real_bytes());
    layout.require_dst_alignment(scaling->real_bytes());
  }

  const Region region{make_gptr(block, remote), extent};
  pending_transfers_.complete_conflicts(operation.proc, region, operation.kind);
  if (is_get && layout.is_contiguous() && operation.completion == Completion::kOnReturn) {
    // dart_get_blocking transfers, waits and drives progress in one call.
    return check_result(dart_get_blocking(dst, region.start, extent, DART_TYPE_BYTE, DART_TYPE_BYTE));
  }
  layout.for_each_plane([&](const Plane& plane, size_t src_offset, size_t dst_offset) {
    transfer_plane(operation, block, plane, static_cast<std::byte*>(src) + src_offset,
                   static_cast<std::byte*>(dst) + dst_offset);
  });
  complete_or_track(operation, block, region);
}

void Transfers::transfer_vector(Operation operation, const armci_giov_t* vectors, int count) {
  world_.require_rank(operation.proc);
  if (require_non_negative(count, "count") > 0) require_pointer(vectors, "vectors");
  const bool blocking = operation.completion == Completion::kOnReturn;
  operation.completion = Completion::kFlush;
  for (const armci_giov_t& vector : std::span(vectors, count)) {
    const size_t bytes = require_non_negative(vector.bytes, "vectors[i].bytes");
    if (require_non_negative(vector.ptr_array_len, "vectors[i].ptr_array_len") == 0 || bytes == 0) continue;
    require_pointer(vector.src_ptr_array, "vectors[i].src_ptr_array");
    require_pointer(vector.dst_ptr_array, "vectors[i].dst_ptr_array");
    if (operation.scaling != nullptr) operation.scaling->require_whole_elements(bytes);
    for (int next = 0; next < vector.ptr_array_len;) next = transfer_block_segments(operation, vector, next);
  }
  if (blocking) pending_transfers_.wait(operation.proc);
}

int Transfers::transfer_block_segments(const Operation& operation, const armci_giov_t& vector, int first) {
  const auto bytes = static_cast<size_t>(vector.bytes);
  const bool is_get = operation.kind == TransferKind::kGet;
  void* const* remote = is_get ? vector.src_ptr_array : vector.dst_ptr_array;
  void* const* local = is_get ? vector.dst_ptr_array : vector.src_ptr_array;
  const Block block = memory_.find_block(operation.proc, remote[first], bytes);

  uintptr_t lowest = UINTPTR_MAX;
  uintptr_t highest = 0;
  const size_t alignment = operation.scaling != nullptr ? operation.scaling->real_bytes() : 1;
  int end = first;
  for (; end < vector.ptr_array_len; ++end) {
    const auto address = reinterpret_cast<uintptr_t>(remote[end]);
    if (address - block.base > block.bytes - bytes) break;
    require_pointer(local[end], is_get ? "vectors[i].dst_ptr_array[j]" : "vectors[i].src_ptr_array[j]");
    require_aligned(remote[end], alignment);
    lowest = std::min(lowest, address);
    highest = std::max(highest, address);
  }

  FLETCH_ASSERT(end > first);
  const Region region{make_gptr(block, reinterpret_cast<const void*>(lowest)), highest - lowest + bytes};
  pending_transfers_.complete_conflicts(operation.proc, region, operation.kind);
  transfer_segments(operation, block, bytes, end - first, vector.src_ptr_array + first, vector.dst_ptr_array + first);
  complete_or_track(operation, block, region);
  return end;
}

void Transfers::transfer_segments(const Operation& operation, const Block& block, size_t bytes, size_t count,
                                  void* const* src, void* const* dst) {
  if (const Scaling* scaling = operation.scaling) {
    for (size_t i = 0; i < count; ++i) accumulate_block(*scaling, bytes, src[i], make_gptr(block, dst[i]));
  } else if (domains_.is_local_peer(operation.proc)) {
    copy_with_fences([=] { copy_segments(bytes, count, src, dst); });
  } else {
    const size_t segments_per_transfer = std::max<size_t>(kMaxIndexedBytes / bytes, 1);
    for (size_t first = 0; first < count; first += segments_per_transfer) {
      const size_t length = std::min(segments_per_transfer, count - first);
      start_segment_copies(operation.kind, block, bytes, {src + first, length}, {dst + first, length});
    }
  }
}

void Transfers::transfer_plane(const Operation& operation, const Block& block, const Plane& plane, std::byte* src,
                               std::byte* dst) {
  if (operation.kind == TransferKind::kAccumulate) {
    accumulate_plane(*operation.scaling, plane, src, make_gptr(block, dst));
  } else if (domains_.is_local_peer(operation.proc)) {
    copy_with_fences([&] { copy_plane(plane, src, dst); });
  } else {
    transfer_plane_inter_node(operation, block, plane, src, dst);
  }
}

void Transfers::transfer_plane_inter_node(const Operation& operation, const Block& block, const Plane& plane,
                                          std::byte* src, std::byte* dst) {
  const size_t width = plane.block_bytes;
  if (plane.rows.src_stride < width) {
    // A strided type cannot describe overlapping source rows.
    for (size_t row = 0; row < plane.rows.count; ++row) {
      transfer_plane_inter_node(operation, block, {width, {1, width, width}}, src + row * plane.rows.src_stride,
                                dst + row * plane.rows.dst_stride);
    }
    return;
  }

  const auto from = strided_types_.get(width, plane.rows.src_stride);
  const auto to = strided_types_.get(width, plane.rows.dst_stride);
  const size_t bytes = plane.rows.count * width;
  if (operation.completion != Completion::kRequest) {
    return start_copy(operation.kind, block, src, dst, bytes, from->get(), to->get());
  }
  dart_handle_t request = DART_HANDLE_NULL;
  check_result(operation.kind == TransferKind::kGet
                   ? dart_get_handle(dst, make_gptr(block, src), bytes, from->get(), to->get(), &request)
                   : dart_put_handle(make_gptr(block, dst), src, bytes, from->get(), to->get(), &request));
  pending_transfers_.add(operation.proc, request);
}

void Transfers::complete_or_track(const Operation& operation, const Block& block, const Region& region) {
  const bool is_accumulate = operation.kind == TransferKind::kAccumulate;
  if (!is_accumulate && domains_.is_local_peer(operation.proc)) {
    // The application may be polling for a put from another node.
    if (operation.kind == TransferKind::kGet && domains_.get_count() > 1) domains_.poll_progress();
    return;
  }
  // Within a node, flushing now is cheaper than tracking the transfer.
  if (!block.spans_nodes) return check_result(dart_flush(region.start));
  if (operation.completion == Completion::kOnReturn) {
    // The runtime has copied an accumulate's operands. Any test call sends them, without waiting for the target.
    int32_t done = 0;
    check_result(is_accumulate ? dart_testall_local(nullptr, 0, &done) : dart_flush_local(region.start));
    if (operation.kind == TransferKind::kGet) return;
  }
  pending_transfers_.add(operation.proc, region, operation.kind,
                         operation.completion == Completion::kFlush && !is_accumulate);
}

template <typename Integer>
void Transfers::fetch_and_op(dart_datatype_t type, bool swap, void* local, void* remote, int value, int proc) {
  const Region region{make_gptr(memory_.find_block(proc, remote, sizeof(Integer)), remote), sizeof(Integer)};
  require_aligned(remote, sizeof(Integer));
  require_pointer(local, "local");
  Integer operand = value;
  if (swap) std::memcpy(&operand, local, sizeof operand);

  pending_transfers_.complete_conflicts(proc, region, TransferKind::kPut);
  Integer old = 0;
  check_result(dart_fetch_and_op(region.start, &operand, &old, type, swap ? DART_OP_REPLACE : DART_OP_SUM));
  check_result(dart_flush(region.start));
  std::memcpy(local, &old, sizeof old);
}

void Transfers::read_modify_write(int op, void* local, void* remote, int value, int proc) {
  if (op == ARMCI_FETCH_AND_ADD || op == ARMCI_SWAP) {
    fetch_and_op<int>(DART_TYPE_INT, op == ARMCI_SWAP, local, remote, value, proc);
  } else if (op == ARMCI_FETCH_AND_ADD_LONG || op == ARMCI_SWAP_LONG) {
    fetch_and_op<long>(DART_TYPE_LONG, op == ARMCI_SWAP_LONG, local, remote, value, proc);
  } else {
    fail("op={} is not an ARMCI_Rmw_e value", op);
  }
}

}  // namespace fletch::armci
