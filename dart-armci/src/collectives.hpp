#pragma once

#include "dart-armci/src/team.hpp"

// The implementation of armci_msg_*. Outside the scope, `team` is null and only the arguments are checked.
namespace fletch::armci {

void broadcast(const Team* team, void* buffer, int bytes, int root_proc);

/// `type` is one of armci_type_e.
void allreduce(const Team* team, void* values, int count, const char* op, int type);
void select_record(const Team* team, void* record, int bytes, const char* op, int type, bool contribute);

}  // namespace fletch::armci
