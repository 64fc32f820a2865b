// Programs built against any DART 3.2.0 depend on these values, layouts and names.

#include <algorithm>
#include <typeinfo>

#include "test/integration/runtime/common.hpp"

namespace fletch::test {
namespace {

constexpr bool is_consecutive_from(long first, std::initializer_list<long> values) {
  return std::ranges::all_of(values, [&](long value) { return value == first++; });
}

static_assert(is_consecutive_from(0, {DART_OK, DART_PENDING, DART_ERR_INVAL, DART_ERR_NOTFOUND, DART_ERR_NOTINIT,
                                      DART_ERR_NOMEM}));
static_assert(DART_ERR_OTHER == 999);
static_assert(DART_EXIT_SUCCESS == EXIT_SUCCESS && DART_EXIT_ABORT == EXIT_FAILURE && DART_EXIT_ASSERT == -6);
static_assert(is_consecutive_from(0, {DART_OP_UNDEFINED, DART_OP_MIN, DART_OP_MAX, DART_OP_MINMAX, DART_OP_SUM,
                                      DART_OP_PROD, DART_OP_BAND, DART_OP_LAND, DART_OP_BOR, DART_OP_LOR, DART_OP_BXOR,
                                      DART_OP_LXOR, DART_OP_REPLACE, DART_OP_NO_OP, DART_OP_LAST}));
static_assert(is_consecutive_from(0, {DART_OP_MINMAX_MIN, DART_OP_MINMAX_MAX}));
static_assert(is_consecutive_from(0,
                                  {DART_TYPE_UNDEFINED, DART_TYPE_BYTE, DART_TYPE_SHORT, DART_TYPE_INT, DART_TYPE_UINT,
                                   DART_TYPE_LONG, DART_TYPE_ULONG, DART_TYPE_LONGLONG, DART_TYPE_ULONGLONG,
                                   DART_TYPE_FLOAT, DART_TYPE_DOUBLE, DART_TYPE_LONG_DOUBLE, DART_TYPE_LAST}));
static_assert(std::integral_constant<dart_datatype_t, DART_TYPE_SIZET>::value == 8);
static_assert(DART_THREAD_SINGLE == 0 && DART_THREAD_MULTIPLE == 10);
static_assert(is_consecutive_from(-1, {DART_TEAM_NULL, DART_TEAM_ALL}) &&
              is_consecutive_from(-1, {DART_UNDEFINED_TEAM_ID}));
static_assert(is_consecutive_from(-1, {DART_UNDEFINED_UNIT_ID, DART_SEGMENT_LOCAL}));
static_assert(is_consecutive_from(0, {DARTX_CMP_EQ, DARTX_CMP_NE, DARTX_CMP_GT, DARTX_CMP_GE, DARTX_CMP_LT,
                                      DARTX_CMP_LE}));

static_assert(is_consecutive_from(-1, {DART_LOCALITY_SCOPE_UNDEFINED, DART_LOCALITY_SCOPE_GLOBAL,
                                       DART_LOCALITY_SCOPE_GROUP}));
static_assert(std::array<int, 10>{DART_LOCALITY_SCOPE_NETWORK, DART_LOCALITY_SCOPE_NODE, DART_LOCALITY_SCOPE_MODULE,
                                  DART_LOCALITY_SCOPE_NUMA, DART_LOCALITY_SCOPE_UNIT, DART_LOCALITY_SCOPE_PACKAGE,
                                  DART_LOCALITY_SCOPE_UNCORE, DART_LOCALITY_SCOPE_CACHE, DART_LOCALITY_SCOPE_CORE,
                                  DART_LOCALITY_SCOPE_CPU} ==
              std::array{50, 100, 200, 300, 400, 500, 510, 530, 550, 600});
static_assert(std::array{DART_LOCALITY_HOST_MAX_SIZE, DART_LOCALITY_DOMAIN_TAG_MAX_SIZE,
                         DART_LOCALITY_MAX_DOMAIN_SCOPES, DART_LOCALITY_UNIT_MAX_CPUS, DART_LOCALITY_MAX_NUMA_ID,
                         DART_LOCALITY_MAX_CACHE_LEVELS} == std::array{64, 32, 12, 64, 16, 5});

static_assert(std::is_same_v<dart_operation_t, uintptr_t> && std::is_same_v<dart_datatype_t, intptr_t>);
static_assert(std::is_same_v<dart_unit_t, int32_t> && std::is_same_v<dart_team_t, int16_t>);
static_assert(std::is_same_v<dart_operator_t, void (*)(const void*, void*, size_t, void*)>);
static_assert(dart_global_unit_t().id == -1 && dart_team_unit_t().id == -1);
static_assert(std::is_convertible_v<int, dart_global_unit_t> && std::is_convertible_v<int, dart_team_unit_t>);
static_assert(std::is_trivially_copyable_v<dart_global_unit_t> && std::is_trivially_copyable_v<dart_team_unit_t>);
static_assert(sizeof(dart_global_unit_t) == 4 && sizeof(dart_team_unit_t) == 4 && sizeof(dart_config_t) == 4);

static_assert(sizeof(dart_gptr_t) == 16 && std::is_aggregate_v<dart_gptr_t>);
static_assert(offsetof(dart_gptr_t, segid) == 4 && offsetof(dart_gptr_t, teamid) == 6);
static_assert(offsetof(dart_gptr_t, addr_or_offs) == 8);
static_assert(DART_GPTR_ISNULL(DART_GPTR_NULL) && DART_GPTR_NULL.unitid == -1);

static_assert(sizeof(dart_module_location_t) == 136 && offsetof(dart_module_location_t, pos) == 128);
static_assert(sizeof(dart_unit_locality_t) == 316 && offsetof(dart_unit_locality_t, team) == 4);
static_assert(offsetof(dart_unit_locality_t, hwinfo) == 8 && offsetof(dart_unit_locality_t, domain_tag) == 284);

using HwInfo = dart_hwinfo_t;
static_assert(sizeof(HwInfo) == 276);
static_assert(std::array{offsetof(HwInfo, num_cores), offsetof(HwInfo, num_numa), offsetof(HwInfo, numa_id),
                         offsetof(HwInfo, num_sockets), offsetof(HwInfo, core_id), offsetof(HwInfo, cpu_id),
                         offsetof(HwInfo, min_cpu_mhz), offsetof(HwInfo, max_cpu_mhz), offsetof(HwInfo, cache_sizes),
                         offsetof(HwInfo, cache_line_sizes), offsetof(HwInfo, cache_ids), offsetof(HwInfo, min_threads),
                         offsetof(HwInfo, max_threads), offsetof(HwInfo, max_shmem_mbps),
                         offsetof(HwInfo, system_memory_bytes), offsetof(HwInfo, numa_memory_bytes),
                         offsetof(HwInfo, scopes), offsetof(HwInfo, num_scopes)} ==
              std::array<size_t, 18>{64, 68, 72, 76, 80, 84, 88, 92, 96, 116, 136, 156, 160, 164, 168, 172, 176, 272});

using Domain = dart_domain_locality_t;
static_assert(sizeof(Domain) == 192);
static_assert(std::array{offsetof(Domain, domain_tag), offsetof(Domain, aliases), offsetof(Domain, num_aliases),
                         offsetof(Domain, scope), offsetof(Domain, level), offsetof(Domain, global_index),
                         offsetof(Domain, relative_index), offsetof(Domain, parent), offsetof(Domain, num_domains),
                         offsetof(Domain, children), offsetof(Domain, is_symmetric), offsetof(Domain, team),
                         offsetof(Domain, num_units), offsetof(Domain, unit_ids), offsetof(Domain, num_nodes),
                         offsetof(Domain, node_id), offsetof(Domain, num_cores), offsetof(Domain, shared_mem_bytes)} ==
              std::array<size_t, 18>{64, 96, 104, 108, 112, 116, 120, 128, 136, 144, 152, 156, 160, 168, 176, 180, 184,
                                     188});

TEST(Abi, TypesKeepTheirMangledNames) {
  const std::pair<const std::type_info*, const char*> names[] = {
      {&typeid(dart_gptr_t), "11dart_gptr_t"},
      {&typeid(dart_ret_t), "10dart_ret_t"},
      {&typeid(dart_global_unit_t), "16dart_global_unit"},
      {&typeid(dart_team_unit_t), "15dart_local_unit"},
      {&typeid(dart_hwinfo_t), "13dart_hwinfo_t"},
      {&typeid(dart_unit_locality_t), "20dart_unit_locality_t"},
      {&typeid(dart_locality_scope_t), "21dart_locality_scope_t"},
      {&typeid(dart_domain_locality_t), "22dart_domain_locality_s"},
      {&typeid(dart_group_t), "P17dart_group_struct"},
      {&typeid(dart_handle_t), "P18dart_handle_struct"},
      {&typeid(dart_lock_t), "P16dart_lock_struct"},
      {&typeid(dart_allocator_t), "P21dart_allocator_struct"},
  };
  for (const auto& [type, name] : names) {
    EXPECT_STREQ(type->name(), name);
  }
  EXPECT_STREQ(DART_VERSION_STR, "3.2.0");
}

TEST(Abi, PointersCompareWithoutTheirFlags) {
  const dart_gptr_t gptr{(1 << 23) - 1, 255, -2, 3, {4}};
  EXPECT_EQ(+gptr.unitid, (1 << 23) - 1);
  EXPECT_TRUE(DART_GPTR_EQUAL(gptr, (dart_gptr_t{gptr.unitid, 0, -2, 3, {4}})));
  EXPECT_FALSE(DART_GPTR_EQUAL(gptr, make_gptr_at(gptr, 0)));
  EXPECT_FALSE(DART_GPTR_EQUAL(gptr, make_gptr_at(gptr, gptr.unitid, -1)));
  EXPECT_FALSE(DART_GPTR_ISNULL(gptr));
}

extern "C" int ring_shift_in_c99(int value);

TEST(Abi, AStrictC99ClientWorks) { EXPECT_EQ(ring_shift_in_c99(100 + my_rank()), 100 + get_previous_rank()); }

}  // namespace
}  // namespace fletch::test
