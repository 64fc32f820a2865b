// The cases that move no data, through DART's C interface.

#include <dash/dart/if/dart_locality.h>

#include <array>
#include <cstdlib>
#include <optional>

#include "bench/support/dart_objects.hpp"
#include "bench/support/window.hpp"
#include "bench/sweep/dart_backend.hpp"

namespace fletch::bench {
namespace {

template <typename Create>
Batch repeat_team_creation(Create create) {
  return repeat_create_destroy<dart_team_t>(create, [](dart_team_t team) { return dart_team_destroy(&team); });
}

template <typename Create>
Batch repeat_group_creation(Create create) {
  return repeat_create_destroy<dart_group_t>(create, [](dart_group_t group) { return dart_group_destroy(&group); });
}

class ResourceFixture : public Fixture {
 public:
  ResourceFixture(const CaseSpec& spec, const Buffers& buffers) : Fixture(spec, buffers) {
    if (spec.takes_lock()) {
      lock_.emplace();
    } else if (spec.call == Call::kPoolAllocate) {
      check_status(dart_allocator_new(4 * kMiB, DART_TEAM_ALL, &pool_));
    } else if (spec.call == Call::kPointerAddress || spec.call == Call::kPointerFlags) {
      allocation_.emplace(kPageBytes);
    }
  }

  ~ResourceFixture() override {
    if (pool_ != nullptr) {
      check_status(dart_allocator_destroy(&pool_));
    }
  }

  Batch make_batch(std::size_t /*thread_index*/) override {
    if (spec_.takes_lock()) {
      return make_lock_batch();
    }
    if (spec_.call <= Call::kTeamToComm) {
      return make_team_batch();
    }
    if (spec_.call >= Call::kGroupOfTeam && spec_.call <= Call::kGroupSplit) {
      return make_group_batch();
    }
    return spec_.call >= Call::kUnitLocality ? make_locality_batch() : make_object_batch();
  }

 private:
  [[nodiscard]] Batch make_lock_batch() const {
    dart_lock_t lock = *lock_;
    auto try_acquire = [lock] {
      std::int32_t acquired = 0;
      check_status(dart_lock_try_acquire(lock, &acquired));
      return acquired != 0;
    };
    return repeat_lock_unlock(
        spec_, [lock] { check_status(dart_lock_acquire(lock)); }, try_acquire,
        [lock] { check_status(dart_lock_release(lock)); });
  }

  [[nodiscard]] Batch make_team_batch() const {
    const auto all = std::make_shared<UnitRange>();
    switch (spec_.call) {
      case Call::kTeamCreate:
        return repeat_team_creation([all](auto* team) { return dart_team_create(DART_TEAM_ALL, *all, team); });
#ifdef FLETCH_EXTENSIONS
      case Call::kTeamSplit:
        return repeat_team_creation(
            [color = get_rank() % 2](auto* team) { return dartx_team_split(DART_TEAM_ALL, color, 0, team); });
      case Call::kTeamFromGroup:
        return repeat_team_creation([all](auto* team) { return dartx_team_create_from_group(*all, 0, team); });
      case Call::kTeamFromComm:
        return repeat_team_creation([](auto* team) { return dartx_team_from_comm(MPI_COMM_WORLD, team); });
      case Call::kTeamToComm:
        return repeat_create_destroy<MPI_Comm>([](auto* comm) { return dartx_team_to_comm(DART_TEAM_ALL, comm); },
                                               [](MPI_Comm comm) { return MPI_Comm_free(&comm); });
#endif
      default:
        return repeat_team_creation([](auto* team) { return dart_team_clone(DART_TEAM_ALL, team); });
    }
  }

  [[nodiscard]] Batch make_group_batch() const {
    const auto all = std::make_shared<UnitRange>();
    const auto first = std::make_shared<UnitRange>(0, 0);
    const auto rest = std::make_shared<UnitRange>(1);
    switch (spec_.call) {
      case Call::kGroupOfTeam:
        return repeat_group_creation([](auto* created) { return dart_team_get_group(DART_TEAM_ALL, created); });
      case Call::kGroupClone:
        return repeat_group_creation([all](auto* created) { return dart_group_clone(*all, created); });
      case Call::kGroupUnion:
        return repeat_group_creation([first, rest](auto* created) { return dart_group_union(*first, *rest, created); });
      case Call::kGroupIntersect:
        return repeat_group_creation([all, rest](auto* created) { return dart_group_intersect(*all, *rest, created); });
      case Call::kGroupEdit:
        return repeat([rest](std::size_t) {
          check_status(dart_group_addmember(*rest, 0));
          check_status(dart_group_delmember(*rest, 0));
        });
      case Call::kGroupMembers:
        return repeat([all, members = std::vector<dart_global_unit_t>(get_unit_count())](std::size_t) mutable {
          check_status(dart_group_getmembers(*all, members.data()));
          require(members[1].id == 1, "dart_group_getmembers: members[1].id != 1");
        });
      default:
        return repeat([all](std::size_t) {
          std::array<dart_group_t, 2> halves{};
          std::size_t count = 0;
          check_status(dart_group_split(*all, halves.size(), &count, halves.data()));
          for (dart_group_t& half : halves) {
            check_status(dart_group_destroy(&half));
          }
        });
    }
  }

  [[nodiscard]] Batch make_object_batch() const {
    const std::size_t n = spec_.count;
    const dart_datatype_t type = spec_.type;
    switch (spec_.call) {
      case Call::kAllocate:
        return repeat_create_destroy<dart_gptr_t>(
            [=](auto* created) { return dart_team_memalloc_aligned(DART_TEAM_ALL, n, type, created); },
            dart_team_memfree);
      case Call::kRegister:
        return repeat_create_destroy<dart_gptr_t>(
            [=, own = buffers_.send](auto* created) {
              return dart_team_memregister(DART_TEAM_ALL, n, type, own, created);
            },
            dart_team_memderegister);
      case Call::kLocalAllocate:
        return repeat_create_destroy<dart_gptr_t>([=](auto* created) { return dart_memalloc(n, type, created); },
                                                  dart_memfree);
      case Call::kPoolCreate:
        return repeat_create_destroy<dart_allocator_t>(
            [=](auto* created) { return dart_allocator_new(n, DART_TEAM_ALL, created); },
            [](auto created) { return dart_allocator_destroy(&created); });
      case Call::kPoolAllocate:
        return repeat_create_destroy<dart_gptr_t>(
            [=, pool = pool_](auto* created) { return dart_allocator_alloc(n, type, created, pool); },
            [pool = pool_](auto created) { return dart_allocator_free(&created, pool); });
      case Call::kLockCreate:
        return repeat([](std::size_t) { const TeamLock lock; });
      case Call::kTypeCreate:
        return repeat_create_destroy<dart_datatype_t>(
            [blocks = BlockLayout(spec_)](auto* created) { return blocks.create_type(created); },
            [](auto created) { return dart_type_destroy(&created); });
      case Call::kOpCreate:
        return repeat_create_destroy<dart_operation_t>(
            [](auto* created) {
              return dart_op_create(add_longs_for_dart, nullptr, true, DART_TYPE_LONG, false, created);
            },
            [](auto created) { return dart_op_destroy(&created); });
      case Call::kPointerAddress:
        return repeat([pointer = allocation_->at(get_rank(), 8)](std::size_t) mutable {
          void* address = nullptr;
          check_status(dart_gptr_getaddr(pointer, &address));
          check_status(dart_gptr_setaddr(&pointer, address));
          require(pointer.addr_or_offs.offset == 8, "dart_gptr_setaddr: offset != 8");
        });
      case Call::kPointerFlags:
        return repeat([pointer = allocation_->at(0)](std::size_t i) mutable {
          std::uint16_t flags = 0;
          check_status(dart_gptr_setflags(&pointer, i % 2));
          check_status(dart_gptr_getflags(pointer, &flags));
          require(flags == i % 2, "dart_gptr_getflags: flags differ from those set");
        });
      default:
        return repeat([](std::size_t) {
          check_status(dart_exit());
          start_dart();
        });
    }
  }

  [[nodiscard]] Batch make_locality_batch() const {
    dart_domain_locality_t* root = nullptr;
    dart_unit_locality_t* own = nullptr;
    check_status(dart_domain_team_locality(DART_TEAM_ALL, ".", &root));
    check_status(dart_unit_locality(DART_TEAM_ALL, get_rank(), &own));
    const char* tag = own->domain_tag;
    auto clone = [root](auto* copy) { return dart_domain_clone(root, copy); };
    switch (spec_.call) {
      case Call::kUnitLocality:
        return repeat_checked([me = get_rank()] {
          dart_unit_locality_t* record = nullptr;
          return dart_unit_locality(DART_TEAM_ALL, me, &record);
        });
      case Call::kDomainFind:
        return repeat_checked([root, tag] {
          dart_domain_locality_t* found = nullptr;
          return dart_domain_find(root, tag, &found);
        });
      case Call::kDomainScope:
        return repeat([root](std::size_t) {
          int count = 0;
          dart_domain_locality_t** nodes = nullptr;
          check_status(dart_domain_scope_domains(root, DART_LOCALITY_SCOPE_NODE, &count, &nodes));
          std::free(nodes);
        });
      case Call::kDomainClone:
        return repeat_create_destroy<dart_domain_locality_t*>(clone, dart_domain_destroy);
      default:
        return repeat_create_destroy<dart_domain_locality_t*>(clone, [tag](auto* copy) {
          const char* selected = tag;
          check_status(dart_domain_select(copy, 1, &selected));
          return dart_domain_destroy(copy);
        });
    }
  }

  std::optional<Allocation> allocation_;
  std::optional<TeamLock> lock_;
  dart_allocator_t pool_ = nullptr;
};

}  // namespace

std::unique_ptr<Fixture> make_dart_resource_fixture(const CaseSpec& spec, const Buffers& buffers) {
  return std::make_unique<ResourceFixture>(spec, buffers);
}

}  // namespace fletch::bench
