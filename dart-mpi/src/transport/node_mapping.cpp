#include "dart-mpi/src/transport/node_mapping.hpp"

#include <sys/mman.h>
#include <sys/stat.h>

#include <format>
#include <optional>

#include "dart-base/src/os/descriptor_socket.hpp"
#include "dart-base/src/os/memfd.hpp"
#include "dart-base/src/os/system_limits.hpp"
#include "dart-base/src/util/arithmetic.hpp"

namespace fletch {

void NodeMapping::Unmap::operator()(void* address) const { munmap(address, bytes); }

NodeMapping::NodeMapping(Job& job, std::size_t bytes, const std::function<void(int, std::byte*)>& on_mapped)
    : reservation_(nullptr, {0}), size_(round_up(std::max<std::size_t>(bytes, 1), get_page_size())) {
  const bool leader = job.node_map().local_rank(job.me()) == 0;
  FileDescriptor file;
  std::optional<DescriptorSocket> inbox;
  job.run_collectively_checked([&] {
    if (const MemoryLimit limit = get_mapping_limit(); size_ > limit.bytes) {
      fail(DART_ERR_NOMEM, "{} is too low to map {} bytes of shared memory", limit.source, size_);
    }
    if (leader) {
      auto created = create_memfd("fletch-memory", size_, S_IRUSR | S_IWUSR);
      if (!created) fail_with_system_error(created.error(), std::format("cannot create a memfd of {} bytes", size_));
      file = std::move(*created);
    } else {
      inbox.emplace();
    }
  });
  const auto addresses = job.allgather(inbox ? inbox->address() : DescriptorSocket::Address(), job.node_comm());
  job.run_collectively_checked([&] {
    for (std::size_t index = 1; leader && index < addresses.size(); ++index) {
      DescriptorSocket::send(addresses[index], file.get());
    }
  });
  job.run_collectively_checked([&] {
    if (inbox) file = inbox->receive();
    map_file(file.get());
    if (on_mapped) on_mapped(file.get(), data_);
  });
}

void NodeMapping::map_file(int descriptor) {
  const std::size_t padded = size_ + kAlignment;
  void* reserved = mmap(nullptr, padded, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (reserved == MAP_FAILED) {
    // Valgrind reports a lack of address space as EINVAL.
    fail(DART_ERR_NOMEM, "cannot reserve {} bytes of address space: {}", padded, get_system_error().message());
  }
  reservation_ = {reserved, {padded}};
  const auto start = reinterpret_cast<std::uintptr_t>(reserved);
  data_ = static_cast<std::byte*>(reserved) + (round_up(start, kAlignment) - start);
  if (mmap(data_, size_, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED | MAP_NORESERVE, descriptor, 0) == MAP_FAILED) {
    fail_with_errno(std::format("cannot map {} bytes of shared memory", size_));
  }
  madvise(data_, size_, MADV_DONTDUMP);  // A core dump would commit every page of it.
}

}  // namespace fletch
