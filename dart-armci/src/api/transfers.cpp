#include <optional>

#include "dart-armci/src/api/boundary.hpp"

using namespace fletch::armci;

namespace {

// Values of armci_hdl_t::target other than a rank. Any invalid value acts as kSeveralTargets, so an uninitialized
// handle is slow but correct.
constexpr int kNoTarget = -2;
constexpr int kSeveralTargets = -3;

/// The kind, target and scale of a transfer, as the application passed them.
struct Request {
  TransferKind kind;
  int proc;
  int type = 0;
  const void* scale = nullptr;
  Completion completion = Completion::kOnReturn;
};

Request make_put_request(int proc) { return {TransferKind::kPut, proc}; }
Request make_get_request(int proc) { return {TransferKind::kGet, proc}; }
Request make_accumulate_request(int proc, int type, const void* scale) {
  return {TransferKind::kAccumulate, proc, type, scale};
}

Request make_nonblocking(Request request, armci_hdl_t* handle) {
  // A transfer without a handle cannot be tested, so it needs no request.
  request.completion = handle == nullptr || handle->aggregate != 0 ? Completion::kFlush : Completion::kRequest;
  if (handle != nullptr && handle->target != request.proc) {
    handle->target = handle->target == kNoTarget ? request.proc : kSeveralTargets;
  }
  return request;
}

template <typename Start>
int start_transfer(const char* call, const Request& request, Start start) {
  return run_with_context(call, [&](Context& context) {
    std::optional<Scaling> scaling;
    if (request.kind == TransferKind::kAccumulate) scaling.emplace(request.type, request.scale);
    start(context.transfers, Operation{request.kind, request.proc, request.completion, scaling ? &*scaling : nullptr});
  });
}

[[gnu::flatten]] int transfer_contiguous(const char* call, const Request& request, void* src, void* dst, int bytes) {
  return start_transfer(call, request, [&](Transfers& transfers, const Operation& operation) {
    transfers.transfer_contiguous(operation, src, dst, bytes);
  });
}

int transfer_strided(const char* call, const Request& request, void* src, const int* src_stride, void* dst,
                     const int* dst_stride, const int* count, int levels) {
  return start_transfer(call, request, [&](Transfers& transfers, const Operation& operation) {
    transfers.transfer_strided(operation, src, dst, Layout(src_stride, dst_stride, count, levels));
  });
}

int transfer_vector(const char* call, const Request& request, const armci_giov_t* vectors, int count) {
  return start_transfer(call, request, [&](Transfers& transfers, const Operation& operation) {
    transfers.transfer_vector(operation, vectors, count);
  });
}

template <typename T>
int put_value(const char* call, T value, void* dst, int proc) {
  return transfer_contiguous(call, make_put_request(proc), &value, dst, sizeof value);
}

template <typename T>
T get_value(const char* call, void* src, int proc) {
  T value{};
  transfer_contiguous(call, make_get_request(proc), src, &value, sizeof value);
  return value;
}

int fence_and_put_flag(const char* call, int* flag, int value, int proc) {
  run_with_context(call, [&](Context& context) { context.pending_transfers.fence(proc); });
  return put_value(call, value, flag, proc);
}

/// `src_name` and `dst_name` are the parameters' names in the public header.
void copy_locally(const Layout& layout, const void* src, const char* src_name, void* dst, const char* dst_name) {
  if (layout.empty()) return;
  const auto* from = static_cast<const std::byte*>(require_pointer(src, src_name));
  auto* to = static_cast<std::byte*>(require_pointer(dst, dst_name));
  layout.for_each_plane([&](const Plane& plane, size_t src_offset, size_t dst_offset) {
    copy_plane(plane, from + src_offset, to + dst_offset);
  });
}

/// Waits for the handle's transfers if `wait` is set, and otherwise tests them. Returns 0 if they are locally complete.
int wait_or_test(const char* call, armci_hdl_t* handle, bool wait) {
  return run_with_context(call, [&](Context& context) {
    const int target = require_pointer(handle, "handle")->target;
    if (target == kNoTarget) return 0;
    const int proc = target >= 0 && target < context.world->size() ? target : PendingTransfers::kAllProcs;
    if (wait) {
      context.pending_transfers.wait(proc);
    } else if (!context.pending_transfers.test(proc)) {
      return 1;
    }
    handle->target = kNoTarget;
    return 0;
  });
}

}  // namespace

FLETCH_PROFILED(ARMCI_Put, PARMCI_Put);
FLETCH_PROFILED(ARMCI_Get, PARMCI_Get);
FLETCH_PROFILED(ARMCI_Acc, PARMCI_Acc);
FLETCH_PROFILED(ARMCI_PutS, PARMCI_PutS);
FLETCH_PROFILED(ARMCI_GetS, PARMCI_GetS);
FLETCH_PROFILED(ARMCI_AccS, PARMCI_AccS);
FLETCH_PROFILED(ARMCI_PutV, PARMCI_PutV);
FLETCH_PROFILED(ARMCI_GetV, PARMCI_GetV);
FLETCH_PROFILED(ARMCI_AccV, PARMCI_AccV);
FLETCH_PROFILED(ARMCI_Put_flag, PARMCI_Put_flag);
FLETCH_PROFILED(ARMCI_PutS_flag, PARMCI_PutS_flag);
FLETCH_PROFILED(ARMCI_PutValueInt, PARMCI_PutValueInt);
FLETCH_PROFILED(ARMCI_PutValueLong, PARMCI_PutValueLong);
FLETCH_PROFILED(ARMCI_PutValueFloat, PARMCI_PutValueFloat);
FLETCH_PROFILED(ARMCI_PutValueDouble, PARMCI_PutValueDouble);
FLETCH_PROFILED(ARMCI_GetValueInt, PARMCI_GetValueInt);
FLETCH_PROFILED(ARMCI_GetValueLong, PARMCI_GetValueLong);
FLETCH_PROFILED(ARMCI_GetValueFloat, PARMCI_GetValueFloat);
FLETCH_PROFILED(ARMCI_GetValueDouble, PARMCI_GetValueDouble);
FLETCH_PROFILED(ARMCI_NbPutValueInt, PARMCI_NbPutValueInt);
FLETCH_PROFILED(ARMCI_NbPutValueLong, PARMCI_NbPutValueLong);
FLETCH_PROFILED(ARMCI_NbPutValueFloat, PARMCI_NbPutValueFloat);
FLETCH_PROFILED(ARMCI_NbPutValueDouble, PARMCI_NbPutValueDouble);
FLETCH_PROFILED(ARMCI_NbPut, PARMCI_NbPut);
FLETCH_PROFILED(ARMCI_NbPutS, PARMCI_NbPutS);
FLETCH_PROFILED(ARMCI_NbPutV, PARMCI_NbPutV);
FLETCH_PROFILED(ARMCI_NbGet, PARMCI_NbGet);
FLETCH_PROFILED(ARMCI_NbGetS, PARMCI_NbGetS);
FLETCH_PROFILED(ARMCI_NbGetV, PARMCI_NbGetV);
FLETCH_PROFILED(ARMCI_NbAcc, PARMCI_NbAcc);
FLETCH_PROFILED(ARMCI_NbAccS, PARMCI_NbAccS);
FLETCH_PROFILED(ARMCI_NbAccV, PARMCI_NbAccV);
FLETCH_PROFILED(ARMCI_Wait, PARMCI_Wait);
FLETCH_PROFILED(ARMCI_Test, PARMCI_Test);

int ARMCI_Put(void* src, void* dst, int bytes, int proc) {
  return transfer_contiguous(__func__, make_put_request(proc), src, dst, bytes);
}

int ARMCI_Get(void* src, void* dst, int bytes, int proc) {
  return transfer_contiguous(__func__, make_get_request(proc), src, dst, bytes);
}

int ARMCI_Acc(int type, void* scale, void* src, void* dst, int bytes, int proc) {
  return transfer_contiguous(__func__, make_accumulate_request(proc, type, scale), src, dst, bytes);
}

int ARMCI_PutS(void* src, int src_stride[], void* dst, int dst_stride[], int count[], int levels, int proc) {
  return transfer_strided(__func__, make_put_request(proc), src, src_stride, dst, dst_stride, count, levels);
}

int ARMCI_GetS(void* src, int src_stride[], void* dst, int dst_stride[], int count[], int levels, int proc) {
  return transfer_strided(__func__, make_get_request(proc), src, src_stride, dst, dst_stride, count, levels);
}

int ARMCI_AccS(int type, void* scale, void* src, int src_stride[], void* dst, int dst_stride[], int count[], int levels,
               int proc) {
  return transfer_strided(__func__, make_accumulate_request(proc, type, scale), src, src_stride, dst, dst_stride, count,
                          levels);
}

int ARMCI_PutV(armci_giov_t* vectors, int count, int proc) {
  return transfer_vector(__func__, make_put_request(proc), vectors, count);
}

int ARMCI_GetV(armci_giov_t* vectors, int count, int proc) {
  return transfer_vector(__func__, make_get_request(proc), vectors, count);
}

int ARMCI_AccV(int type, void* scale, armci_giov_t* vectors, int count, int proc) {
  return transfer_vector(__func__, make_accumulate_request(proc, type, scale), vectors, count);
}

int ARMCI_NbPut(void* src, void* dst, int bytes, int proc, armci_hdl_t* handle) {
  return transfer_contiguous(__func__, make_nonblocking(make_put_request(proc), handle), src, dst, bytes);
}

int ARMCI_NbGet(void* src, void* dst, int bytes, int proc, armci_hdl_t* handle) {
  return transfer_contiguous(__func__, make_nonblocking(make_get_request(proc), handle), src, dst, bytes);
}

int ARMCI_NbAcc(int type, void* scale, void* src, void* dst, int bytes, int proc, armci_hdl_t* handle) {
  return transfer_contiguous(__func__, make_nonblocking(make_accumulate_request(proc, type, scale), handle), src, dst,
                             bytes);
}

int ARMCI_NbPutS(void* src, int src_stride[], void* dst, int dst_stride[], int count[], int levels, int proc,
                 armci_hdl_t* handle) {
  return transfer_strided(__func__, make_nonblocking(make_put_request(proc), handle), src, src_stride, dst, dst_stride,
                          count, levels);
}

int ARMCI_NbGetS(void* src, int src_stride[], void* dst, int dst_stride[], int count[], int levels, int proc,
                 armci_hdl_t* handle) {
  return transfer_strided(__func__, make_nonblocking(make_get_request(proc), handle), src, src_stride, dst, dst_stride,
                          count, levels);
}

int ARMCI_NbAccS(int type, void* scale, void* src, int src_stride[], void* dst, int dst_stride[], int count[],
                 int levels, int proc, armci_hdl_t* handle) {
  return transfer_strided(__func__, make_nonblocking(make_accumulate_request(proc, type, scale), handle), src,
                          src_stride, dst, dst_stride, count, levels);
}

int ARMCI_NbPutV(armci_giov_t* vectors, int count, int proc, armci_hdl_t* handle) {
  return transfer_vector(__func__, make_nonblocking(make_put_request(proc), handle), vectors, count);
}

int ARMCI_NbGetV(armci_giov_t* vectors, int count, int proc, armci_hdl_t* handle) {
  return transfer_vector(__func__, make_nonblocking(make_get_request(proc), handle), vectors, count);
}

int ARMCI_NbAccV(int type, void* scale, armci_giov_t* vectors, int count, int proc, armci_hdl_t* handle) {
  return transfer_vector(__func__, make_nonblocking(make_accumulate_request(proc, type, scale), handle), vectors,
                         count);
}

int ARMCI_PutValueInt(int value, void* dst, int proc) { return put_value(__func__, value, dst, proc); }
int ARMCI_PutValueLong(long value, void* dst, int proc) { return put_value(__func__, value, dst, proc); }
int ARMCI_PutValueFloat(float value, void* dst, int proc) { return put_value(__func__, value, dst, proc); }
int ARMCI_PutValueDouble(double value, void* dst, int proc) { return put_value(__func__, value, dst, proc); }

int ARMCI_GetValueInt(void* src, int proc) { return get_value<int>(__func__, src, proc); }
long ARMCI_GetValueLong(void* src, int proc) { return get_value<long>(__func__, src, proc); }
float ARMCI_GetValueFloat(void* src, int proc) { return get_value<float>(__func__, src, proc); }
double ARMCI_GetValueDouble(void* src, int proc) { return get_value<double>(__func__, src, proc); }

// `value` goes out of scope on return, so these calls complete locally and do not use `handle`.

int ARMCI_NbPutValueInt(int value, void* dst, int proc, armci_hdl_t* /*handle*/) {
  return put_value(__func__, value, dst, proc);
}

int ARMCI_NbPutValueLong(long value, void* dst, int proc, armci_hdl_t* /*handle*/) {
  return put_value(__func__, value, dst, proc);
}

int ARMCI_NbPutValueFloat(float value, void* dst, int proc, armci_hdl_t* /*handle*/) {
  return put_value(__func__, value, dst, proc);
}

int ARMCI_NbPutValueDouble(double value, void* dst, int proc, armci_hdl_t* /*handle*/) {
  return put_value(__func__, value, dst, proc);
}

int ARMCI_Put_flag(void* src, void* dst, int bytes, int* flag, int value, int proc) {
  transfer_contiguous(__func__, make_put_request(proc), src, dst, bytes);
  return fence_and_put_flag(__func__, flag, value, proc);
}

int ARMCI_PutS_flag(void* src, int src_stride[], void* dst, int dst_stride[], int count[], int levels, int* flag,
                    int value, int proc) {
  transfer_strided(__func__, make_put_request(proc), src, src_stride, dst, dst_stride, count, levels);
  return fence_and_put_flag(__func__, flag, value, proc);
}

void ARMCI_Copy(void* src, void* dst, int bytes) {
  run_or_abort(__func__, [&] { copy_locally(Layout(bytes), src, "src", dst, "dst"); });
}

void armci_write_strided(void* strided, int levels, int stride[], int count[], char* packed) {
  run_or_abort(__func__, [&] {
    copy_locally(Layout(Layout::Packed::kDestination, stride, count, levels), strided, "strided", packed, "packed");
  });
}

void armci_read_strided(void* strided, int levels, int stride[], int count[], char* packed) {
  run_or_abort(__func__, [&] {
    copy_locally(Layout(Layout::Packed::kSource, stride, count, levels), packed, "packed", strided, "strided");
  });
}

void ARMCI_INIT_HANDLE(armci_hdl_t* handle) {
  run_or_abort(__func__, [&] { *require_pointer(handle, "handle") = {kNoTarget, 0}; });
}

void ARMCI_SET_AGGREGATE_HANDLE(armci_hdl_t* handle) {
  run_or_abort(__func__, [&] { require_pointer(handle, "handle")->aggregate = 1; });
}

void ARMCI_UNSET_AGGREGATE_HANDLE(armci_hdl_t* handle) {
  run_or_abort(__func__, [&] { require_pointer(handle, "handle")->aggregate = 0; });
}

int ARMCI_Wait(armci_hdl_t* handle) { return wait_or_test(__func__, handle, true); }

int ARMCI_Test(armci_hdl_t* handle) { return wait_or_test(__func__, handle, false); }
