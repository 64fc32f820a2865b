#include "dart-armci/src/domains.hpp"

#include <numeric>

namespace fletch::armci {

Domains::Domains(const std::shared_ptr<const Team>& world) : segment_(world, 1), domain_size_(world->size()) {
  for (int proc = 0; proc < world->size(); ++proc)
    is_local_peer_.push_back(segment_.get_mapped_address(proc) != nullptr ? 1 : 0);

  const int own_rank = world->rank();
  const std::vector<char> starts_range = world->allgather<char>(own_rank == 0 || !is_local_peer(own_rank - 1) ? 1 : 0);
  for (int proc = 0; proc < world->size(); ++proc) {
    if (starts_range[proc] != 0) domain_size_ = std::gcd(domain_size_, proc);
  }
}

int Domains::get_id(int proc) const {
  segment_.team().require_rank(proc);
  return proc / domain_size_;
}

int Domains::get_size(int id) const {
  require_id(id);
  return domain_size_;
}

int Domains::get_member(int id, int index) const {
  if (index < 0 || index >= domain_size_) fail("local_rank={} is out of range [0, {}]", index, domain_size_ - 1);
  require_id(id);
  return (id < 0 ? get_own_id() : id) * domain_size_ + index;
}

void Domains::poll_progress() const {
  // The runtime treats a get from the caller's own memory as polling, and drives progress.
  char ignored = 0;
  check_result(dart_get_blocking(&ignored, segment_.at(segment_.team().rank()), 1, DART_TYPE_BYTE, DART_TYPE_BYTE));
}

void Domains::require_id(int id) const {
  if (id >= get_count()) fail("domain id={} is out of range [0, {}]", id, get_count() - 1);
}

}  // namespace fletch::armci
