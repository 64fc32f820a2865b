#pragma once

#include <memory>
#include <vector>

#include "dart-armci/src/team.hpp"

namespace fletch::armci {

/// ARMCI's shared-memory domains. Global Arrays merges mirrored arrays incorrectly unless all domains are
/// contiguous rank ranges of equal size, so one node may be split into several domains.
class Domains {
 public:
  /// Collective.
  explicit Domains(const std::shared_ptr<const Team>& world);

  [[nodiscard]] bool is_local_peer(int proc) const { return is_local_peer_[proc] != 0; }

  [[nodiscard]] int get_count() const { return segment_.team().size() / domain_size_; }
  [[nodiscard]] int get_own_id() const { return get_id(segment_.team().rank()); }
  [[nodiscard]] int get_id(int proc) const;
  /// A negative `id` means the caller's domain.
  [[nodiscard]] int get_size(int id) const;
  [[nodiscard]] int get_member(int id, int index) const;

  /// Drives MPI progress, so that operations from other nodes on the caller's memory complete.
  void poll_progress() const;

 private:
  void require_id(int id) const;

  /// One byte per process. A process is a local peer if the caller can map its byte.
  Segment segment_;
  std::vector<char> is_local_peer_;
  int domain_size_;
};

}  // namespace fletch::armci
