#include "dart-mpi/src/api/boundary.hpp"
#include "dart-mpi/src/lock/lock.hpp"

using namespace fletch;

// NOLINTNEXTLINE(readability-identifier-naming): the name belongs to the ABI.
struct dart_lock_struct : Lock {
  using Lock::Lock;
};

namespace {

Messages::Envelope make_envelope(const void* buf, size_t count, dart_datatype_t type, int tag,
                                 dart_global_unit_t unit) {
  return {{static_cast<std::byte*>(const_cast<void*>(buf)), get_byte_count(count, type)}, tag, unit.id};
}

}  // namespace

extern "C" {

dart_ret_t dart_team_lock_init(dart_team_t team, dart_lock_t* lock) {
  return create_team_object(__func__, Collective::kLockInit, team, lock, "lock");
}

dart_ret_t dart_team_lock_destroy(dart_lock_t* lock) { return destroy_team_object(__func__, lock); }

dart_ret_t dart_lock_acquire(dart_lock_t lock) {
  return run_blocking_call(__func__, [&](Runtime&) { dereference_checked(lock, "lock").acquire(); });
}

dart_ret_t dart_lock_try_acquire(dart_lock_t lock, int32_t* acquired) {
  set_if_not_null(acquired, 0);
  return run_api_call(__func__, [&](Runtime&) {
    int32_t& result = dereference_checked(acquired, "acquired");
    result = dereference_checked(lock, "lock").try_acquire() ? 1 : 0;
  });
}

dart_ret_t dart_lock_release(dart_lock_t lock) {
  return run_api_call(__func__, [&](Runtime&) { dereference_checked(lock, "lock").release(); });
}

bool dart_lock_initialized(const dart_lock_struct* lock) { return lock != nullptr && lock->is_team_alive(); }

dart_ret_t dart_send(const void* buf, size_t nelem, dart_datatype_t type, int tag, dart_global_unit_t dest) {
  return run_blocking_call(
      __func__, [&](Runtime& runtime) { runtime.messages.transfer(make_envelope(buf, nelem, type, tag, dest), {}); });
}

dart_ret_t dart_recv(void* buf, size_t nelem, dart_datatype_t type, int tag, dart_global_unit_t src) {
  return run_blocking_call(
      __func__, [&](Runtime& runtime) { runtime.messages.transfer({}, make_envelope(buf, nelem, type, tag, src)); });
}

dart_ret_t dart_sendrecv(const void* send, size_t nsend, dart_datatype_t send_type, int send_tag,
                         dart_global_unit_t dest, void* recv, size_t nrecv, dart_datatype_t recv_type, int recv_tag,
                         dart_global_unit_t src) {
  return run_blocking_call(__func__, [&](Runtime& runtime) {
    runtime.messages.transfer(make_envelope(send, nsend, send_type, send_tag, dest),
                              make_envelope(recv, nrecv, recv_type, recv_tag, src));
  });
}
}
