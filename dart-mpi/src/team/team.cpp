#include "dart-mpi/src/team/team.hpp"

namespace fletch {

Team::~Team() {
  if (lazy_state_ && lazy_state_->weak_ref) *lazy_state_->weak_ref = nullptr;
}

Team::LazyState& Team::get_lazy_state() {
  if (!lazy_state_) lazy_state_ = std::make_unique<LazyState>();
  return *lazy_state_;
}

CollectiveContext& Team::get_nonblocking_context() {
  std::unique_ptr<CollectiveContext>& context = get_lazy_state().non_blocking;
  if (!context) {
    context = std::make_unique<CollectiveContext>(context_.resources(), order_, CollectiveContext::Kind::kNonBlocking,
                                                  id_, initial_sequence_number_);
    context->share_topology(context_);
  }
  return *context;
}

Team::WeakTeamRef Team::get_weak_ref() {
  WeakTeamRef& shared = get_lazy_state().weak_ref;
  if (!shared) shared = std::make_shared<Team*>(this);
  return shared;
}

}  // namespace fletch
