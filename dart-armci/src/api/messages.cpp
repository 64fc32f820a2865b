#include "dart-armci/src/messages.hpp"

#include <optional>

#include "dart-armci/src/api/boundary.hpp"
#include "dart-armci/src/collectives.hpp"

using namespace fletch::armci;

namespace {

/// The processes in a collective: `scope` of `group`, or of the world group if `group` is empty.
struct Participants {
  int scope = SCOPE_ALL;
  std::optional<const ARMCI_Group*> group = std::nullopt;

  const Team* find_team(Context& context) const {
    return (group ? context.groups.at(*group) : context.groups.world()).get_scope_team(scope);
  }
};

void run_broadcast(const char* call, const Participants& participants, void* buffer, int bytes, int root) {
  run_with_context(call, [&](Context& context) { broadcast(participants.find_team(context), buffer, bytes, root); });
}

void run_allreduce(const char* call, const Participants& participants, void* values, int count, const char* op,
                   int type) {
  run_with_context(call,
                   [&](Context& context) { allreduce(participants.find_team(context), values, count, op, type); });
}

void run_select(const char* call, const Participants& participants, void* record, int bytes, const char* op, int type,
                int contribute) {
  run_with_context(call, [&](Context& context) {
    select_record(participants.find_team(context), record, bytes, op, type, contribute != 0);
  });
}

int run_receive(const char* call, std::optional<int> from, int tag, void* buffer, int capacity, int* bytes) {
  return run_with_context(call, [&](Context& context) {
    const ReceiveStatus received = context.messages.receive(tag, buffer, capacity, from);
    if (bytes != nullptr) *bytes = received.bytes;
    return received.proc;
  });
}

}  // namespace

FLETCH_PROFILED(armci_msg_barrier, parmci_msg_barrier);
FLETCH_PROFILED(armci_msg_group_barrier, parmci_msg_group_barrier);

int armci_msg_me(void) { return get_own_rank(); }

int armci_msg_nproc(void) {
  if (current_context != nullptr) return current_context->world->size();
  int size = 0;
  if (is_mpi_running()) MPI_Comm_size(MPI_COMM_WORLD, &size);
  return size;
}

void armci_msg_snd(int tag, void* buffer, int bytes, int to) {
  run_with_context(__func__, [&](Context& context) { context.messages.send(tag, buffer, bytes, to); });
}

void armci_msg_rcv(int tag, void* buffer, int capacity, int* received, int from) {
  run_receive(__func__, from, tag, buffer, capacity, received);
}

int armci_msg_rcvany(int tag, void* buffer, int capacity, int* received) {
  return run_receive(__func__, std::nullopt, tag, buffer, capacity, received);
}

void armci_msg_bintree(int scope, int* root, int* up, int* left, int* right) {
  run_with_context(__func__, [&](Context& context) {
    const TreeLinks links = get_tree_links(context.groups.world(), scope);
    *require_pointer(root, "root") = links.root;
    *require_pointer(up, "up") = links.up;
    *require_pointer(left, "left") = links.left;
    *require_pointer(right, "right") = links.right;
  });
}

void armci_msg_barrier(void) {
  run_with_context(__func__, [](Context& context) { context.world->barrier(); });
}

void armci_msg_group_barrier(ARMCI_Group* group) {
  run_with_context(__func__, [&](Context& context) { context.groups.at(group).team()->barrier(); });
}

void armci_msg_bcast(void* buffer, int bytes, int root) { run_broadcast(__func__, {}, buffer, bytes, root); }

void armci_msg_brdcst(void* buffer, int bytes, int root) { run_broadcast(__func__, {}, buffer, bytes, root); }

void armci_msg_bcast_scope(int scope, void* buffer, int bytes, int root) {
  run_broadcast(__func__, {scope}, buffer, bytes, root);
}

void armci_msg_group_bcast_scope(int scope, void* buffer, int bytes, int root, ARMCI_Group* group) {
  run_broadcast(__func__, {scope, group}, buffer, bytes, root);
}

void armci_msg_igop(int* values, int count, char* op) { run_allreduce(__func__, {}, values, count, op, ARMCI_INT); }

void armci_msg_lgop(long* values, int count, char* op) { run_allreduce(__func__, {}, values, count, op, ARMCI_LONG); }

void armci_msg_llgop(long long* values, int count, char* op) {
  run_allreduce(__func__, {}, values, count, op, ARMCI_LONG_LONG);
}

void armci_msg_fgop(float* values, int count, char* op) { run_allreduce(__func__, {}, values, count, op, ARMCI_FLOAT); }

void armci_msg_dgop(double* values, int count, char* op) {
  run_allreduce(__func__, {}, values, count, op, ARMCI_DOUBLE);
}

void armci_msg_group_igop(int* values, int count, char* op, ARMCI_Group* group) {
  run_allreduce(__func__, {SCOPE_ALL, group}, values, count, op, ARMCI_INT);
}

void armci_msg_group_lgop(long* values, int count, char* op, ARMCI_Group* group) {
  run_allreduce(__func__, {SCOPE_ALL, group}, values, count, op, ARMCI_LONG);
}

void armci_msg_group_llgop(long long* values, int count, char* op, ARMCI_Group* group) {
  run_allreduce(__func__, {SCOPE_ALL, group}, values, count, op, ARMCI_LONG_LONG);
}

void armci_msg_group_fgop(float* values, int count, char* op, ARMCI_Group* group) {
  run_allreduce(__func__, {SCOPE_ALL, group}, values, count, op, ARMCI_FLOAT);
}

void armci_msg_group_dgop(double* values, int count, char* op, ARMCI_Group* group) {
  run_allreduce(__func__, {SCOPE_ALL, group}, values, count, op, ARMCI_DOUBLE);
}

void armci_msg_gop_scope(int scope, void* values, int count, char* op, int type) {
  run_allreduce(__func__, {scope}, values, count, op, type);
}

void armci_msg_group_gop_scope(int scope, void* values, int count, char* op, int type, ARMCI_Group* group) {
  run_allreduce(__func__, {scope, group}, values, count, op, type);
}

void armci_msg_reduce(void* values, int count, char* op, int type) {
  run_allreduce(__func__, {}, values, count, op, type);
}

void armci_msg_reduce_scope(int scope, void* values, int count, char* op, int type) {
  run_allreduce(__func__, {scope}, values, count, op, type);
}

void armci_msg_sel(void* record, int bytes, char* op, int type, int contribute) {
  run_select(__func__, {}, record, bytes, op, type, contribute);
}

void armci_msg_sel_scope(int scope, void* record, int bytes, char* op, int type, int contribute) {
  run_select(__func__, {scope}, record, bytes, op, type, contribute);
}
