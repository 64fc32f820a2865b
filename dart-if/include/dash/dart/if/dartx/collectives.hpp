// Collectives that move data. Roots are ranks in the team, and the caller sizes every range.
#pragma once

#include <dash/dart/if/dartx/future.hpp>
#include <dash/dart/if/dartx/team.hpp>

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>
#include <vector>

namespace dartx {

/// A range that receives the elements of a range like `In`.
template <typename In>
using Output = std::span<Element<In>>;

namespace detail {

/// Runs `call(type)` and checks its result. If the size `size_name` is not `expected`, the unit still calls the
/// collective, with DART_TYPE_UNDEFINED, so that it fails on all members.
template <typename Call>
void run_size_checked(const char* name, const char* size_name, std::size_t actual, std::size_t expected,
                      dart_datatype_t type, Call call) {
  if (actual != expected) [[unlikely]] {
    call(DART_TYPE_UNDEFINED);
    throw_size_error(name, size_name, actual, "differs from the expected size", expected);
  }
  check(call(type));
}

/// The start of each block, followed by the total.
inline std::vector<std::size_t> compute_offsets(std::span<const std::size_t> counts) {
  std::vector<std::size_t> offsets(counts.size() + 1);
  for (std::size_t i = 0; i < counts.size(); ++i) {
    offsets[i + 1] = counts[i] > SIZE_MAX - offsets[i] ? SIZE_MAX : offsets[i] + counts[i];
  }
  return offsets;
}

}  // namespace detail

template <WritableRange R>
void broadcast(TeamView team, R&& data, int root) {
  check(dart_bcast(std::data(data), std::size(data), detail::Datatype<Element<R>>().get(), root, team.id()));
}

/// Overwrites `value` with the root's.
template <WritableValue T>
void broadcast(TeamView team, T& value, int root) {
  broadcast(team, std::span(&value, 1), root);
}

/// `out` holds every member's `in`, in rank order.
template <Range R>
void allgather(TeamView team, const R& in, Output<R> out) {
  detail::run_size_checked(
      "dartx::allgather", "out.size()", out.size(), std::size(in) * team.size(), detail::Datatype<Element<R>>().get(),
      [&](auto type) { return dart_allgather(std::data(in), out.data(), std::size(in), type, team.id()); });
}

/// `out` is significant on the root only.
template <Range R>
void gather(TeamView team, const R& in, Output<R> out, int root) {
  const std::size_t expected = team.rank() == root ? std::size(in) * team.size() : out.size();
  detail::run_size_checked(
      "dartx::gather", "out.size()", out.size(), expected, detail::Datatype<Element<R>>().get(),
      [&](auto type) { return dart_gather(std::data(in), out.data(), std::size(in), type, root, team.id()); });
}

/// `in` is significant on the root only.
template <Range R>
void scatter(TeamView team, const R& in, Output<R> out, int root) {
  const std::size_t expected = team.rank() == root ? out.size() * team.size() : std::size(in);
  detail::run_size_checked(
      "dartx::scatter", "in.size()", std::size(in), expected, detail::Datatype<Element<R>>().get(),
      [&](auto type) { return dart_scatter(std::data(in), out.data(), out.size(), type, root, team.id()); });
}

/// Sends block r of `in` to rank r. Both ranges hold one equal block for each member.
template <Range R>
void alltoall(TeamView team, const R& in, Output<R> out) {
  const std::size_t block = team ? std::size(in) / team.size() : 0;
  const std::size_t expected = block * team.size();
  detail::run_size_checked("dartx::alltoall", std::size(in) != expected ? "in.size()" : "out.size()",
                           std::size(in) != expected ? std::size(in) : out.size(), expected,
                           detail::Datatype<Element<R>>().get(),
                           [&](auto type) { return dart_alltoall(std::data(in), out.data(), block, type, team.id()); });
}

/// Sends the next `counts[r]` elements of `in` to rank r. Returns what arrives, in rank order.
template <Range R>
[[nodiscard]] std::vector<Element<R>> alltoallv(TeamView team, const R& in, std::span<const std::size_t> counts) {
  std::vector<std::size_t> recv_counts(team.size());
  const auto send_offsets = detail::compute_offsets(counts);
  const bool has_count_per_rank = counts.size() == recv_counts.size();
  detail::run_size_checked(
      "dartx::alltoallv", has_count_per_rank ? "in.size()" : "counts.size()",
      has_count_per_rank ? std::size(in) : counts.size(), has_count_per_rank ? send_offsets.back() : recv_counts.size(),
      kBasicType<std::size_t>,
      [&](auto type) { return dart_alltoall(counts.data(), recv_counts.data(), 1, type, team.id()); });
  const auto recv_offsets = detail::compute_offsets(recv_counts);
  std::vector<Element<R>> out(recv_offsets.back());
  check(dartx_alltoallv(std::data(in), counts.data(), send_offsets.data(), detail::Datatype<Element<R>>().get(),
                        out.data(), recv_counts.data(), recv_offsets.data(), team.id()));
  return out;
}

inline Future<> barrier_async(TeamView team) {
  dart_handle_t request = nullptr;
  check(dartx_ibarrier(team.id(), &request));
  return Future<>(request);
}

/// `data` must outlive the future.
template <WritableRange R>
Future<> broadcast_async(TeamView team, R& data, int root) {
  const std::span bytes = std::as_writable_bytes(std::span(data));
  dart_handle_t request = nullptr;
  check(dartx_ibcast(bytes.data(), bytes.size(), DART_TYPE_BYTE, root, team.id(), &request));
  return Future<>(request);
}

}  // namespace dartx
