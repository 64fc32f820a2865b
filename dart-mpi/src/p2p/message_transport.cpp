#include "dart-mpi/src/p2p/message_transport.hpp"

#include <memory>

#include "dart-base/src/util/error.hpp"

namespace fletch {

MessageTransport::MessageTransport(Job& job) : job_(job) {
  if (job.node_map().node_count() == job.size()) return;
  const std::size_t units = job.node_map().local_peers().size();
  try {
    mapping_.emplace(job, units * (sizeof(UnitRings) + units * sizeof(MessageRing::FallbackCounter)));
  } catch (const Error& error) {
    if (error.code() == DART_ERR_NOMEM) return;  // Address space is short, and MPI can do the work.
    throw;
  }
  local_unit_count_ = units;
  rings_ = std::start_lifetime_as_array<UnitRings>(mapping_->data(), units);
  fallback_counters_ = std::start_lifetime_as_array<MessageRing::FallbackCounter>(rings_ + units, units * units);
}

}  // namespace fletch
