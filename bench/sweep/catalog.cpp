#include <algorithm>
#include <array>
#include <initializer_list>

#include "bench/support/window.hpp"
#include "bench/sweep/case_spec.hpp"

namespace fletch::bench {
namespace {

using Sizes = std::vector<std::size_t>;

constexpr std::array kCallNames{"put",
                                "get",
                                "accumulate",
                                "fetch_and_op",
                                "compare_and_swap",
                                "barrier",
                                "bcast",
                                "scatter",
                                "gather",
                                "allgather",
                                "allgatherv",
                                "alltoall",
                                "allreduce",
                                "reduce",
                                "sendrecv",
                                "ping_pong",
                                "alltoallv",
                                "gatherv",
                                "scatterv",
                                "scan",
                                "exscan",
                                "ibarrier",
                                "ibcast",
                                "iallreduce",
                                "team_create",
                                "team_clone",
                                "team_split",
                                "team_from_group",
                                "team_from_comm",
                                "team_to_comm",
                                "team_memalloc",
                                "memregister",
                                "allocator_new",
                                "lock_init",
                                "exit_init",
                                "lock_alone",
                                "lock_try",
                                "lock_contended",
                                "memalloc",
                                "allocator_alloc",
                                "group_of_team",
                                "group_clone",
                                "group_edit",
                                "group_members",
                                "group_union",
                                "group_intersect",
                                "group_split",
                                "type_create",
                                "op_create",
                                "gptr_address",
                                "gptr_flags",
                                "unit_locality",
                                "domain_find",
                                "domain_scope",
                                "domain_clone",
                                "domain_select"};
static_assert(kCallNames.size() == static_cast<std::size_t>(Call::kDomainSelect) + 1);
constexpr std::array kCompletionNames{"blocking",        "signal",        "flush",      "flush_local",  "flush_all",
                                      "flush_local_all", "handle",        "wait_local", "test",         "test_local",
                                      "waitall",         "waitall_local", "testall",    "testall_local"};
static_assert(kCompletionNames.size() == static_cast<std::size_t>(Completion::kTestallLocal) + 1);
constexpr std::array kTypeNames{"",      "byte",     "short",     "int",   "uint",   "long",
                                "ulong", "longlong", "ulonglong", "float", "double", "longdouble"};
constexpr std::array kOpNames{"",    "min", "max",  "minmax", "sum",     "prod",  "band",  "land",
                              "bor", "lor", "bxor", "lxor",   "replace", "no_op", "custom"};

class CatalogBuilder {
 public:
  CatalogBuilder() {
    if (has_thread_multiple()) {
      add_threaded();
    } else if (is_oversubscribed()) {
      const Sizes reduced_sizes{8, 4096, 262144};
      add_transfers(reduced_sizes);
      add_completions({4096});
      add_cases({Call::kFetchAndOp, Call::kCompareAndSwap}, {8}, make_atomic_case(DART_TYPE_LONG));
      add_collectives(reduced_sizes);
      add_resources({4096});
      add_subteams();
    } else {
      const Sizes all_sizes{1, 8, 64, 511, 4096, 32768, 262147, kMiB, 8 * kMiB, 64 * kMiB};
      add_transfers(all_sizes);
      add_cases({Call::kPut, Call::kGet}, {7, 4099, kMiB + 1}, {.misalignment = 3});
      add_completions({8, 4096, kMiB});
      add_layouts();
      add_other_memory();
      add_types_and_operations();
      add_collectives(all_sizes);
      add_resources({4096, kMiB, 64 * kMiB});
      add_subteams();
    }
  }
  std::vector<NamedCase> cases;

 private:
  /// Adds a case per call and size in bytes. Skips duplicates, and sizes with fewer elements than pieces.
  void add_cases(std::initializer_list<Call> calls, const Sizes& sizes, CaseSpec spec = {}) {
    for (const Call call : calls) {
      for (const std::size_t bytes : sizes) {
        spec.call = call;
        spec.count = bytes / spec.get_element_bytes();
        const std::string name = get_case_name(spec);
        if (spec.count >= spec.get_piece_count() && !std::ranges::contains(cases, name, &NamedCase::name)) {
          cases.push_back({name, spec});
        }
      }
    }
  }

  /// Adds each call from `first` to `last`, without a size.
  void add_call_range(Call first, Call last) {
    for (auto call = static_cast<int>(first); call <= static_cast<int>(last); ++call) {
      add_cases({static_cast<Call>(call)}, {1});
    }
  }

  static CaseSpec make_atomic_case(dart_datatype_t type, CaseSpec spec = {}) {
    spec.completion = Completion::kFlush;
    spec.type = type;
    return spec;
  }

  void add_transfers(const Sizes& sizes) {
    add_cases({Call::kPut, Call::kGet}, sizes);
    add_cases({Call::kAccumulate}, sizes, make_atomic_case(DART_TYPE_DOUBLE));
  }

  void add_completions(const Sizes& sizes) {
    using enum Completion;
    for (const Completion completion : {kFlush, kWait}) {
      add_cases({Call::kPut, Call::kGet}, sizes, {.completion = completion});
    }
    add_cases({Call::kPut}, sizes, {.completion = kSignal});
    add_cases({Call::kAccumulate}, sizes, {.completion = kBlocking, .type = DART_TYPE_DOUBLE});
    for (const Completion completion : {kFlushAll, kTest, kWaitall, kTestall}) {
      add_cases({Call::kPut}, {128}, {.completion = completion});
    }
    for (const Completion completion :
         {kFlushLocal, kFlushLocalAll, kWaitLocal, kTestLocal, kWaitallLocal, kTestallLocal}) {
      add_cases({Call::kGet}, {128}, {.completion = completion});
    }
  }

  void add_layouts() {
    for (const Layout layout : {Layout::kStrided, Layout::kIndexed}) {
      for (const std::size_t block : {4, 8, 64, 1024}) {
        add_cases({Call::kPut, Call::kGet}, {8192, kMiB}, {.layout = layout, .block = block});
      }
      for (const std::size_t block : {1, 32}) {
        add_cases({Call::kAccumulate}, {1024, 8192},
                  make_atomic_case(DART_TYPE_DOUBLE, {.layout = layout, .block = block}));
      }
      add_cases({Call::kTypeCreate}, {1024}, {.layout = layout, .block = 8});
    }
  }

  void add_other_memory() {
    for (const Memory memory : {Memory::kRegistered, Memory::kLocal}) {
      add_cases({Call::kPut, Call::kGet}, {8, 4096, kMiB}, {.memory = memory});
      add_cases({Call::kAccumulate}, {8, 8192}, make_atomic_case(DART_TYPE_LONG, {.memory = memory}));
      add_cases({Call::kFetchAndOp, Call::kCompareAndSwap}, {8}, make_atomic_case(DART_TYPE_LONG, {.memory = memory}));
    }
  }

  void add_types_and_operations() {
    for (dart_datatype_t type = DART_TYPE_BYTE; type < DART_TYPE_LAST; ++type) {
      const bool is_integer = type < DART_TYPE_FLOAT;
      const std::size_t element = CaseSpec{.type = type}.get_element_bytes();
      for (dart_operation_t op = DART_OP_MIN; op < DART_OP_LAST; ++op) {
        if (!is_integer && op >= DART_OP_BAND && op <= DART_OP_LXOR) {
          continue;
        }
        if (op != DART_OP_MINMAX) {
          add_cases({Call::kFetchAndOp}, {element}, make_atomic_case(type, {.op = op}));
        }
        if (op != DART_OP_MINMAX && op != DART_OP_NO_OP) {
          add_cases({Call::kAccumulate}, {1024 * element}, make_atomic_case(type, {.op = op}));
        }
        if (op < DART_OP_REPLACE) {
          add_cases({Call::kAllreduce}, {1024 * element}, {.type = type, .op = op});
        }
      }
      if (is_integer) {
        add_cases({Call::kCompareAndSwap}, {element}, make_atomic_case(type));
      }
    }
    add_cases({Call::kAllreduce}, {8, 8192, kMiB}, {.type = DART_TYPE_LONG, .op = kCustomSum});
  }

  void add_collectives(const Sizes& sizes) {
    const Sizes reduced_sizes{8, 4096, sizes.back() < kMiB ? sizes.back() : kMiB};
    add_cases({Call::kBarrier, Call::kIbarrier}, {1});
    add_cases(
        {Call::kBcast, Call::kScatter, Call::kGather, Call::kAllgather, Call::kAlltoall, Call::kRing, Call::kPingPong},
        sizes);
    add_cases({Call::kAllreduce, Call::kReduce}, sizes, {.type = DART_TYPE_DOUBLE});
    add_cases({Call::kAllgatherv, Call::kAlltoallv, Call::kGatherv, Call::kScatterv, Call::kIbcast}, reduced_sizes);
    add_cases({Call::kScan, Call::kExscan, Call::kIallreduce}, reduced_sizes, {.type = DART_TYPE_DOUBLE});
  }

  void add_resources(const Sizes& sizes) {
    add_call_range(Call::kTeamCreate, Call::kTeamToComm);
    add_cases({Call::kAllocate, Call::kRegister}, sizes);
    add_cases({Call::kPoolCreate}, {kMiB});
    add_call_range(Call::kLockCreate, Call::kLockContended);
    add_cases({Call::kLocalAllocate, Call::kPoolAllocate}, {8, 4096, kMiB});
    add_call_range(Call::kGroupOfTeam, Call::kDomainSelect);
  }

  void add_subteams() {
    add_cases({Call::kPut, Call::kGet, Call::kBarrier, Call::kBcast}, {8}, {.subteam = true});
    add_cases({Call::kFetchAndOp}, {8}, make_atomic_case(DART_TYPE_LONG, {.subteam = true}));
    add_cases({Call::kAllreduce}, {8}, {.type = DART_TYPE_LONG, .subteam = true});
  }

  void add_threaded() {
    for (const std::size_t threads : {1, 4}) {
      add_cases({Call::kPut, Call::kGet}, {8, 32768}, {.threads = threads});
      add_cases({Call::kPut}, {8, 32768}, {.completion = Completion::kWait, .threads = threads});
      add_cases({Call::kAccumulate}, {8, 8192}, make_atomic_case(DART_TYPE_LONG, {.threads = threads}));
      add_cases({Call::kFetchAndOp, Call::kCompareAndSwap}, {8},
                make_atomic_case(DART_TYPE_LONG, {.threads = threads}));
      add_cases({Call::kLocalAllocate}, {64}, {.threads = threads});
    }
  }
};

}  // namespace

std::string get_case_name(const CaseSpec& spec) {
  std::string name = kCallNames.at(static_cast<std::size_t>(spec.call));
  if (spec.is_put() || spec.is_get() || (spec.call == Call::kAccumulate && spec.completion == Completion::kBlocking)) {
    name += std::string("_") + kCompletionNames.at(static_cast<std::size_t>(spec.completion));
  }
  auto append = [&name](bool applies, const std::string& part) { name += applies ? '/' + part : ""; };
  append(spec.type != DART_TYPE_BYTE || spec.op != DART_OP_SUM,
         std::string(kTypeNames.at(spec.type)) + '_' + kOpNames.at(spec.op));
  append(spec.misalignment != 0, "unaligned");
  append(spec.layout != Layout::kContiguous,
         (spec.layout == Layout::kStrided ? "strided" : "indexed") + std::to_string(spec.block));
  append(spec.memory != Memory::kCollective, spec.memory == Memory::kLocal ? "memalloc" : "registered");
  append(spec.subteam, "subteam");
  append(spec.threads > 1, std::to_string(spec.threads) + "threads");
  append(true, std::to_string(spec.bytes()));
  return name;
}

std::vector<NamedCase> make_catalog() { return CatalogBuilder().cases; }

}  // namespace fletch::bench
