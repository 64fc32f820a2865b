#include <optional>
#include "dart-base/src/datatype/layout.hpp"
#include "dart-mpi/src/rma/access.hpp"

namespace fletch {
namespace {

/// A contiguous transfer, which avoids Layout's datatype lookups.
struct ContiguousLayout {
  std::size_t size;

  [[nodiscard]] std::size_t bytes() const { return size; }
  [[nodiscard]] std::size_t source_extent() const { return size; }
  [[nodiscard]] std::size_t target_extent() const { return size; }
  void copy(void* target, const void* source) const { copy_bytes(target, source, size); }
};

template <bool kIsPut>
[[gnu::always_inline]] inline void transfer_remote(Window& window, const RemoteAddress& remote, std::byte* buffer,
                                                   const ContiguousLayout& layout) {
  kIsPut ? window.put(remote, buffer, layout.size) : window.get(remote, buffer, layout.size);
}

/// A layout that MPI datatypes cannot express is transferred piece by piece. The window aggregates small pieces.
template <bool kIsPut>
void transfer_remote(Window& window, const RemoteAddress& remote, std::byte* buffer, const Layout& layout) {
  constexpr Batch::Kind kKind = kIsPut ? Batch::Kind::kPut : Batch::Kind::kGet;
  if (window.transfer_patterns(kKind, remote, buffer, layout)) return;
  if (const std::optional<UniformBlocks> uniform_blocks = layout.get_uniform_blocks();
      uniform_blocks && !layout.has_overlapping_target()) {
    return window.transfer_blocks({kKind}, remote, buffer, *uniform_blocks);
  }
  layout.for_each_piece([&](std::size_t source_offset, std::size_t target_offset, std::size_t bytes) {
    transfer_remote<kIsPut>(window, remote + (kIsPut ? target_offset : source_offset),
                            buffer + (kIsPut ? source_offset : target_offset), ContiguousLayout{bytes});
    if (layout.has_overlapping_target())
      window.flush(remote.unit, Completion::kRemote);  // MPI orders neither puts nor gets.
  });
}

/// Copies through shared memory, or hands the transfer to the window.
template <bool kIsPut, typename AnyLayout>
[[gnu::always_inline]] inline int transfer(AddressSpace& space, dart_gptr_t pointer, std::byte* buffer,
                                           const AnyLayout& layout) {
  const ResolvedAddress resolved = resolve(space, pointer, kIsPut ? layout.target_extent() : layout.source_extent());
  if (layout.bytes() == 0) return kNoPendingUnit;
  require_pointer(buffer, kIsPut ? "src" : "dest");
  const int unit = resolved.remote.unit;
  record_traffic(layout.bytes(), !space.job.node_map().is_local_peer(unit));
  if (resolved.mapped != nullptr) {
    if (kIsPut) begin_mapped_put();
    layout.copy(kIsPut ? resolved.mapped : buffer, kIsPut ? buffer : resolved.mapped);
    if (!kIsPut) end_mapped_get();
    return kNoPendingUnit;
  }
  transfer_remote<kIsPut>(space.window, resolved.remote, buffer, layout);
  return unit;
}

template <bool kIsPut>
[[gnu::noinline]] int transfer_derived(AddressSpace& space, dart_gptr_t pointer, std::byte* buffer, std::size_t count,
                                       dart_datatype_t source_type, dart_datatype_t target_type) {
  return transfer<kIsPut>(space, pointer, buffer, Layout(count, source_type, target_type));
}

template <bool kIsPut>
int transfer(AddressSpace& space, dart_gptr_t pointer, void* buffer, std::size_t count, dart_datatype_t source_type,
             dart_datatype_t target_type) {
  auto* bytes = static_cast<std::byte*>(buffer);
  if (source_type == target_type && is_basic(source_type)) {
    return transfer<kIsPut>(space, pointer, bytes, ContiguousLayout{get_byte_count(count, source_type)});
  }
  return transfer_derived<kIsPut>(space, pointer, bytes, count, source_type, target_type);
}

}  // namespace

int put(AddressSpace& space, dart_gptr_t target, const void* source, std::size_t count, dart_datatype_t source_type,
        dart_datatype_t target_type) {
  return transfer<true>(space, target, const_cast<void*>(source), count, source_type, target_type);  // Only read.
}

int get(AddressSpace& space, void* target, dart_gptr_t source, std::size_t count, dart_datatype_t source_type,
        dart_datatype_t target_type) {
  return transfer<false>(space, source, target, count, source_type, target_type);
}

}  // namespace fletch
