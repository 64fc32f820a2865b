#include "dart-base/src/locality/domain_store.hpp"

#include <sys/mman.h>

#include <new>
#include <utility>

namespace fletch {
namespace {

constexpr std::size_t kHugePageBytes = std::size_t{1} << 21;

std::align_val_t get_block_alignment(std::size_t bytes, std::size_t alignment) {
  return std::align_val_t{bytes >= kHugePageBytes ? kHugePageBytes : alignment};
}

class HugePageResource : public std::pmr::memory_resource {
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    void* block = operator new(bytes, get_block_alignment(bytes, alignment));
    if (bytes >= kHugePageBytes) madvise(block, bytes, MADV_HUGEPAGE);  // Advisory, so errors are ignored.
    return block;
  }
  void do_deallocate(void* block, std::size_t bytes, std::size_t alignment) override {
    operator delete(block, get_block_alignment(bytes, alignment));
  }
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};

/// Never destroyed, since a program may free a tree from a static destructor.
HugePageResource* get_huge_page_resource() {
  static auto* const resource = new HugePageResource;
  return resource;
}

}  // namespace

DomainArena::DomainArena() : monotonic_buffer_resource(get_huge_page_resource()) {}

Domain make_empty_domain() {
  Domain domain{};
  domain.domain_tag[0] = '.';
  domain.scope = DART_LOCALITY_SCOPE_UNDEFINED;
  domain.is_symmetric = 1;
  domain.team = DART_UNDEFINED_TEAM_ID;
  domain.node_id = -1;
  return domain;
}

DomainStore* DomainStore::find(const Domain& domain) { return reinterpret_cast<DomainStore*>(domain.aliases); }

DomainStore& DomainStore::get_or_create(Domain& domain) {
  Domain* root = &domain;
  while (root->parent != nullptr) root = root->parent;
  if (root->aliases == nullptr) root->aliases = reinterpret_cast<Domain**>(new DomainStore);
  return *find(*root);
}

Domain* DomainStore::create() { return adopt(std::make_shared<Domain>(make_empty_domain())); }

Domain* DomainStore::adopt(const std::shared_ptr<Domain>& root) {
  get_or_create(*root).root_ = root;
  return root.get();
}

void DomainStore::destroy(Domain* root) noexcept {
  const std::unique_ptr<DomainStore> store(find(*root));
  *root = make_empty_domain();
}

void DomainStore::set_children(Domain& domain, std::vector<Domain*> children) {
  auto& stored = memory_->edited_children[&domain] = std::move(children);
  domain.children = stored.empty() ? nullptr : stored.data();
  domain.num_domains = static_cast<int>(stored.size());
}

void DomainStore::set_units(Domain& domain, std::vector<dart_global_unit_t> units) {
  auto& stored = memory_->edited_units[&domain] = std::move(units);
  domain.unit_ids = stored.empty() ? nullptr : stored.data();
  domain.num_units = static_cast<int>(stored.size());
}

void DomainStore::retain_memory(const DomainStore& other) {
  if (&other == this) return;
  retained_.insert(other.retained_.begin(), other.retained_.end());
  retained_.insert({other.root_, other.memory_});
}

void DomainStore::swap_content(DomainStore& other) noexcept {
  memory_.swap(other.memory_);
  retained_.swap(other.retained_);
  network.swap(other.network);
  switch_domains.swap(other.switch_domains);
}

}  // namespace fletch
