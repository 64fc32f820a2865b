#include <span>

#include "dart-mpi/src/collective/rooted/eager_call.hpp"
#include "dart-mpi/src/collective/rooted/rooted.hpp"

namespace fletch {

// A Fenwick tree: linear work, logarithmic depth, and a member waits only for lower ranks. With positions counted from
// 1, position p passes up the reduction of the `range` positions that end at p, and passes down that of 1 to p.
bool try_eager_scan(CollectiveContext& context, const AllreduceArgs& args, bool inclusive) {
  const std::size_t prefix_line = LogLine::get_line_count(args.bytes);
  if (!EagerCall::is_possible(context, args.bytes, 2 * prefix_line)) return false;
  EagerCall call(context, args.descriptor, 2 * prefix_line);
  record_traffic(args.bytes, !call.topology().is_single_node);
  if (args.bytes == 0) return true;

  const int position = context.my_rank() + 1;
  const int range = position & -position;
  const auto get_unit = [&](int other_position) { return context.order().to_global_id(other_position - 1); };
  EagerBuffer including_own;
  EagerBuffer excluding_own;
  EagerBuffer operand;
  const std::span result = including_own.first(args.bytes);
  bool has_operand = false;
  const auto prepend_from = [&](int other_position, std::size_t line) {
    call.fetch(get_unit(other_position), operand.first(args.bytes), line);
    args.combine(operand.data.data(), result.data(), args.bytes);
    if (!inclusive && has_operand) args.combine(operand.data.data(), excluding_own.data.data(), args.bytes);
    if (!inclusive && !has_operand) copy_bytes(excluding_own.data.data(), operand.data.data(), args.bytes);
    has_operand = true;
  };

  copy_bytes(result.data(), args.in, args.bytes);
  for (int distance = 1; distance < range; distance *= 2) prepend_from(position - distance, 0);
  if (range <= context.size() - position) call.deliver(get_unit(position + range), result);
  if (position > range) prepend_from(position - range, prefix_line);
  if (range > 1) call.post(result, prefix_line);
  for (int distance = range / 2; distance > 0; distance /= 2) {
    if (distance <= context.size() - position && !call.is_local_peer(get_unit(position + distance)))
      call.send(get_unit(position + distance), result);
  }
  if (inclusive || has_operand)
    copy_bytes(args.out, (inclusive ? including_own : excluding_own).data.data(), args.bytes);
  return true;
}

}  // namespace fletch
