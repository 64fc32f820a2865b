#include "dart-mpi/src/team/id_allocation.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

#include <format>
#include <string>
#include <utility>
#include "dart-base/src/allocator/id_search.hpp"
#include "dart-base/src/util/assert.hpp"

namespace fletch {

AllocatedIds::AllocatedIds(CollectiveContext& context, IdPool& pool, const IdRequest& request) : pool_(pool) {
  FLETCH_ASSERT(request.table.size() <= IdRequest::kMaxTableBytes);
  std::span<std::byte> table = request.table;
  const auto unit = static_cast<std::uint64_t>(context.resources().job.me());
  IdSearch search(unit << 40 ^ reinterpret_cast<std::uintptr_t>(get_thread_token()));
  do {
    context.run_or_propagate_error(request.descriptor.call, [&] {
      if (!request.needs_ids) return;
      for (int index = 0; request.storage_bytes != 0 && index < request.count; ++index) {
        if (!storage_[index]) storage_[index].reset(::operator new(request.storage_bytes));
      }
      reserved_ = search.reserve_free_ids(pool);
    });
    try {
      allreduce_payload(context, request, std::exchange(table, {}));
    } catch (...) {
      pool.commit_reservation(reserved_, 0);
      throw;
    }
    chosen_ = payload_.free_ids.select_ids(request.count);
    if (chosen_ != 0 || payload_.free_ids.word < 0) return;
    pool.commit_reservation(reserved_, 0);
  } while (search.advance(payload_.free_ids));
  const std::string team_name = context.team_id() >= 0 ? std::format("team {}", context.team_id()) : "the new team";
  fail(DART_ERR_OTHER, "{} ids exhausted: no id in [1, {}] is free on every member of {}", request.id_kind,
       IdPool::kLimit - 1, team_name);
}

void AllocatedIds::allreduce_payload(CollectiveContext& context, const IdRequest& request, std::span<std::byte> table) {
  // Read the sequence number after reserving, so that it covers any team that has just released one of these ids.
  payload_ = {reserved_, request.sequence_number != nullptr ? request.sequence_number->load() : 0,
              request.group_checksum};
  if (table.empty())
    return context.run_allreduce({request.descriptor, &payload_, &payload_, sizeof(IdPayload), {merge}});
  auto data = context.run_or_propagate_error(request.descriptor.call,
                                             [&] { return std::vector<std::byte>(sizeof(IdPayload) + table.size()); });
  std::memcpy(data.data(), &payload_, sizeof(IdPayload));
  std::ranges::copy(table, data.begin() + sizeof(IdPayload));
  context.run_allreduce(
      {request.descriptor, data.data(), data.data(), data.size(), {merge, const_cast<IdRequest*>(&request)}});
  std::memcpy(&payload_, data.data(), sizeof(IdPayload));
  std::copy(data.begin() + sizeof(IdPayload), data.end(), table.begin());
}

void AllocatedIds::merge(const void* lower, void* upper, std::size_t bytes, void* request) {
  const auto* source = static_cast<const IdPayload*>(lower);
  auto* target = static_cast<IdPayload*>(upper);
  target->free_ids.intersect(source->free_ids);
  target->max_sequence_number = std::max(target->max_sequence_number, source->max_sequence_number);
  target->group_checksum += source->group_checksum;
  if (request == nullptr) return;
  const dart_operator_t merge_tables = static_cast<const IdRequest*>(request)->merge_tables;
  (merge_tables != nullptr ? ReductionOp{merge_tables} : make_xor_reduction())(source + 1, target + 1,
                                                                               bytes - sizeof(IdPayload));
}

int AllocatedIds::claim(int index) {
  FLETCH_ASSERT(index >= 0 && index < std::popcount(chosen_));
  std::uint64_t remaining = chosen_;
  for (; index > 0; --index) remaining &= remaining - 1;
  FLETCH_ASSERT((reserved_.mask & ~claimed_ & remaining & -remaining) != 0);
  claimed_ |= remaining & -remaining;
  return payload_.free_ids.word * 64 + std::countr_zero(remaining);
}

}  // namespace fletch
