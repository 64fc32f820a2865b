#include <armcix.h>

#include "dart-armci/src/api/boundary.hpp"

using namespace fletch::armci;

namespace {

void create_group(Context& context, int size, const int* ranks, ARMCI_Group* group, const ARMCI_Group* parent) {
  require_pointer(group, "group");
  if (require_non_negative(size, "size") > 0) require_pointer(ranks, "ranks");
  *group = context.groups.create(parent, std::span(ranks, size));
}

template <typename Query>
int query_domains(const char* call, armci_domain_t domain, Query query) {
  return run_with_context(call, [&](Context& context) -> int {
    if (domain != ARMCI_DOMAIN_SMP) fail("domain={} is not ARMCI_DOMAIN_SMP", domain);
    return query(context.domains);
  });
}

}  // namespace

void ARMCI_Group_create(int size, int* ranks, ARMCI_Group* group) {
  run_with_context(__func__,
                   [&](Context& context) { create_group(context, size, ranks, group, &context.groups.get_default()); });
}

void ARMCI_Group_create_child(int size, int* ranks, ARMCI_Group* group, ARMCI_Group* parent) {
  run_with_context(__func__, [&](Context& context) { create_group(context, size, ranks, group, parent); });
}

int ARMCIX_Group_split(ARMCI_Group* parent, int color, int key, ARMCI_Group* group) {
  return run_with_context(__func__, [&](Context& context) {
    require_pointer(group, "group");
    if (color < 0 && color != MPI_UNDEFINED) fail("color={} is negative and not MPI_UNDEFINED", color);
    *group = context.groups.add(context.groups.at(parent).team()->split(color, key));
  });
}

int ARMCIX_Group_dup(ARMCI_Group* parent, ARMCI_Group* group) {
  return run_with_context(__func__, [&](Context& context) {
    require_pointer(group, "group");
    *group = context.groups.add(context.groups.at(parent).team()->clone());
  });
}

void ARMCI_Group_free(ARMCI_Group* group) {
  run_with_context(__func__, [&](Context& context) { context.groups.free(group); });
}

int ARMCI_Group_rank(ARMCI_Group* group, int* rank) {
  return run_or_abort(__func__, [&] {
    *require_pointer(rank, "rank") = require_pointer(group, "group")->rank;
    return *rank < 0 ? 1 : 0;
  });
}

void ARMCI_Group_size(ARMCI_Group* group, int* size) {
  run_or_abort(__func__, [&] { *require_pointer(size, "size") = require_pointer(group, "group")->size; });
}

int ARMCI_Absolute_id(ARMCI_Group* group, int rank) {
  return run_with_context(__func__,
                          [&](Context& context) { return context.groups.at(group).team()->to_world_rank(rank); });
}

void ARMCI_Group_get_world(ARMCI_Group* group) {
  run_with_context(__func__,
                   [&](Context& context) { *require_pointer(group, "group") = context.groups.world().handle(); });
}

void ARMCI_Group_get_default(ARMCI_Group* group) {
  run_with_context(__func__,
                   [&](Context& context) { *require_pointer(group, "group") = context.groups.get_default(); });
}

void ARMCI_Group_set_default(ARMCI_Group* group) {
  run_with_context(__func__, [&](Context& context) { context.groups.set_default(group); });
}

int armci_domain_count(armci_domain_t domain) {
  return query_domains(__func__, domain, [](const Domains& domains) { return domains.get_count(); });
}

int armci_domain_my_id(armci_domain_t domain) {
  return query_domains(__func__, domain, [](const Domains& domains) { return domains.get_own_id(); });
}

int armci_domain_id(armci_domain_t domain, int proc) {
  return query_domains(__func__, domain, [&](const Domains& domains) { return domains.get_id(proc); });
}

int armci_domain_same_id(armci_domain_t domain, int proc) {
  return query_domains(__func__, domain,
                       [&](const Domains& domains) { return domains.get_id(proc) == domains.get_own_id(); });
}

int armci_domain_nprocs(armci_domain_t domain, int id) {
  return query_domains(__func__, domain, [&](const Domains& domains) { return domains.get_size(id); });
}

int armci_domain_glob_proc_id(armci_domain_t domain, int id, int local_rank) {
  return query_domains(__func__, domain, [&](const Domains& domains) { return domains.get_member(id, local_rank); });
}

int ARMCI_Same_node(int proc) {
  return run_with_context(__func__, [&](Context& context) {
    context.world->require_rank(proc);
    return context.domains.is_local_peer(proc) ? 1 : 0;
  });
}

int ARMCI_Uses_shm(void) {
  return run_with_context(__func__,
                          [](Context& context) { return context.domains.get_count() < context.world->size() ? 1 : 0; });
}

int ARMCI_Uses_shm_grp(ARMCI_Group* group) {
  return run_with_context(__func__, [&](Context& context) {
    return context.groups.at(group).get_scope_ranks(SCOPE_NODE).size() > 1 ? 1 : 0;
  });
}
