#include <algorithm>

#include "test/integration/runtime/random_program.hpp"

#include "test/integration/runtime/completion_modes.hpp"

namespace fletch::test {
namespace {

constexpr size_t kMaxTeams = 10;
constexpr size_t kMaxSegments = 4;

dart_gptr_t get_word_gptr(dart_gptr_t part, size_t index) { return make_gptr_at(part, part.unitid, 8 * index); }

}  // namespace

RandomProgram::RandomProgram(uint64_t seed, dart_team_t root, int tag) : random_(seed), tag_(tag) {
  teams_.push_back({get_all_ranks(), root, my_rank(), {}, {}});
}

RandomProgram::~RandomProgram() {
  while (teams_.size() > 1) {
    destroy_team(teams_.back());
  }
  TeamState& root = teams_.front();
  finish_reductions(root);
  while (!root.segments.empty()) {
    release_segment(root);
  }
  EXPECT_OK(dart_team_lock_destroy(&root.lock));
}

void RandomProgram::run_step() {
  TeamState& team = random_.draw_element(teams_);
  switch (random_.draw_below(13)) {
    case 0:
    case 1:
      return create_team(team);
    case 2:
      return destroy_team(team);
    case 3:
      return allocate_segment(team);
    case 4:
      return release_segment(team);
    case 5:
      return start_reduction(team);
    case 6:
      return finish_reductions(team);
    case 7:
    case 8:
      return run_collective(team);
    case 9:
      return exchange_messages(team);
    default:
      return access_segment(team);
  }
}

size_t RandomProgram::draw_word_count() {
  constexpr std::array<size_t, 8> kLimits{2, 7, 7, 7, 100, 100, 3000, 20000};
  return random_.draw_below(random_.draw_one_in(50) ? 80000 : random_.draw_element(kLimits));
}

Words RandomProgram::draw_words(size_t count) {
  Words words(count);
  std::iota(words.begin(), words.end(), random_.draw_bits());
  return words;
}

void RandomProgram::create_team(TeamState& parent) {
  if (teams_.size() >= kMaxTeams) {
    return destroy_team(parent);
  }
  enum class CreationMethod { kGroup, kFromGroup, kClone, kSplit };
  const auto method = static_cast<CreationMethod>(random_.draw_below(4));

  // Only CreationMethod::kSplit creates the second team.
  std::array<Ranks, 2> members;
  Ranks keys(world_size());
  for (const int unit : parent.members) {
    members.at(method != CreationMethod::kClone && random_.draw_one_in(3) ? 1 : 0).push_back(unit);
    keys[unit] = method == CreationMethod::kSplit   ? static_cast<int>(random_.draw_below(3))
                 : method == CreationMethod::kClone ? 0
                                                    : unit;
  }
  members[1].resize(method == CreationMethod::kSplit ? members[1].size() : 0);
  const bool in_first = std::ranges::count(members[0], my_rank()) == 1;

  dart_team_t id = DART_TEAM_NULL;
  if (parent.is_member()) {
    switch (method) {
      case CreationMethod::kGroup:
        EXPECT_OK(dart_team_create(parent.id, Group(members[0]), &id));
        break;
      case CreationMethod::kFromGroup:
        EXPECT_OK(in_first ? dartx_team_create_from_group(Group(members[0]), tag_, &id) : DART_OK);
        break;
      case CreationMethod::kClone:
        EXPECT_OK(dart_team_clone(parent.id, &id));
        break;
      case CreationMethod::kSplit:
        EXPECT_OK(dartx_team_split(parent.id, in_first ? 0 : 1, keys[my_rank()], &id));
        break;
    }
  }
  for (Ranks& units : members) {
    std::ranges::stable_sort(units, [&](int a, int b) { return keys[a] < keys[b]; });
    const auto found = std::ranges::find(units, my_rank());
    if (found != units.end()) {
      EXPECT_EQ(get_team_members(id), units);
      teams_.push_back({units, id, static_cast<int>(found - units.begin()), {}, {}});
    } else if (!units.empty()) {
      teams_.push_back({units, DART_TEAM_NULL, -1, {}, {}});
    }
  }
}

// Leaves collective allocations for the runtime to release.
void RandomProgram::destroy_team(TeamState& team) {
  if (&team == &teams_.front()) {
    return;
  }
  finish_reductions(team);
  EXPECT_OK(dart_team_destroy(&team.id));
  EXPECT_OK(dart_team_lock_destroy(&team.lock));
  for (const Segment& segment : team.segments) {
    EXPECT_OK(team.is_member() && segment.memory == Memory::kLocal ? dart_memfree(segment.parts[team.me]) : DART_OK);
  }
  teams_.remove_if([&](const TeamState& other) { return &other == &team; });
}

void RandomProgram::allocate_segment(TeamState& team) {
  if (team.segments.size() >= kMaxSegments) {
    return release_segment(team);
  }
  constexpr std::array kMemories{Memory::kCollective, Memory::kCollective, Memory::kRegistered, Memory::kLocal};
  Segment& segment = team.segments.emplace_back();
  segment.memory = random_.draw_element(kMemories);
  const bool symmetric = random_.draw_one_in(2);
  for (int rank = 0; rank < team.size(); ++rank) {
    segment.model.emplace_back(symmetric && rank > 0 ? segment.model[0].size() : 1 + draw_word_count());
  }
  if (!team.is_member()) {
    return;
  }
  const size_t count = segment.model[team.me].size();
  dart_gptr_t gptr = DART_GPTR_NULL;
  segment.parts.resize(team.size());
  if (segment.memory == Memory::kLocal) {
    EXPECT_OK(dart_memalloc(count, kWord, &gptr));
    std::fill_n(static_cast<uint64_t*>(get_local_address(gptr)), count, 0);
    EXPECT_OK(dart_allgather(&gptr, segment.parts.data(), sizeof(gptr), kByte, team.id));
  } else {
    segment.registered.resize(segment.memory == Memory::kRegistered ? count : 0);
    EXPECT_OK(segment.memory == Memory::kRegistered
                  ? dart_team_memregister(team.id, count, kWord, segment.registered.data(), &gptr)
                  : dart_team_memalloc_aligned(team.id, count, kWord, &gptr));
    for (int rank = 0; rank < team.size(); ++rank) {
      segment.parts[rank] = make_gptr_at(gptr, rank);
    }
  }
  segment.local_data = static_cast<uint64_t*>(get_local_address(segment.parts[team.me]));
}

void RandomProgram::release_segment(TeamState& team) {
  if (team.segments.empty()) {
    return;
  }
  const auto segment = std::next(team.segments.begin(), random_.draw_below(team.segments.size()));
  if (team.is_member()) {
    EXPECT_SAME(std::span(segment->local_data, segment->model[team.me].size()), segment->model[team.me]);
    const std::array kReleases{dart_team_memfree, dart_team_memderegister, dart_memfree};
    EXPECT_OK(kReleases.at(static_cast<size_t>(segment->memory))(segment->parts[team.me]));
  }
  team.segments.erase(segment);
}

void RandomProgram::run_collective(TeamState& team) {
  const size_t kind = random_.draw_below(10);
  const size_t count = draw_word_count();
  const int root = static_cast<int>(random_.draw_below(team.size()));
  const Words all = draw_words(count * team.size());
  if (!team.is_member()) {
    return;
  }
  const auto get_slice = [&](int rank) { return Words(all.begin() + rank * count, all.begin() + (rank + 1) * count); };
  Words result(count);
  Words expected = all;
  if (kind == 0) {
    run_barrier(team.id);
    expected = result;
  } else if (kind == 1) {
    result = get_slice(team.me);
    EXPECT_OK(dart_bcast(result.data(), count, kWord, root, team.id));
    expected = get_slice(root);
  } else if (kind == 2) {
    EXPECT_OK(dart_scatter(all.data(), result.data(), count, kWord, root, team.id));
    expected = get_slice(team.me);
  } else if (kind == 3) {
    result.resize(all.size());
    EXPECT_OK(dart_allgather(get_slice(team.me).data(), result.data(), count, kWord, team.id));
  } else if (kind == 6) {
    result.resize(all.size());
    EXPECT_OK(dart_gather(get_slice(team.me).data(), result.data(), count, kWord, root, team.id));
    expected = team.me == root ? all : Words(all.size());
  } else if (kind == 7) {
    result = all;
    std::ranges::for_each(result, [&](uint64_t& word) { word += team.me; });
    EXPECT_OK(dart_alltoall(Words(result).data(), result.data(), count, kWord, team.id));
    for (size_t index = 0; index < all.size(); ++index) {
      expected[index] = all[team.me * count + index % count] + index / count;
    }
  } else if (kind == 8) {
    EXPECT_OK(dart_allreduce(get_slice(team.me).data(), result.data(), count, kWord, DART_OP_SUM, team.id));
    expected.assign(count, 0);
    for (size_t index = 0; index < all.size(); ++index) expected[index % count] += all[index];
  } else if (kind == 9) {
    finish_reductions(team);
    result = get_slice(team.me);
    dart_handle_t handle = DART_HANDLE_NULL;
    EXPECT_OK(dartx_ibcast(result.data(), count, kWord, root, team.id, &handle));
    EXPECT_OK(dart_wait(&handle));
    expected = get_slice(root);
  } else {
    EXPECT_OK((kind == 4 ? dart_allreduce : dartx_scan)(AffineComposition::make_operand(team.me, count).data(),
                                                        result.data(), count, kWord, composition_, team.id));
    expected = AffineComposition::compute_result(kind == 4 ? team.size() : team.me + 1, count);
  }
  EXPECT_SAME(result, expected);
}

// Sends 1 to 4 messages between two random members, each in one direction or with dart_sendrecv.
void RandomProgram::exchange_messages(TeamState& team) {
  const int sender = random_.draw_element(team.members);
  const int receiver = random_.draw_element(team.members);
  for (size_t left = random_.draw_between(1, 4); left > 0; --left) {
    const Words sent = draw_words(draw_word_count());
    const bool is_bidirectional = random_.draw_one_in(3);
    Words received(sent.size());
    if (my_rank() != sender && my_rank() != receiver) continue;
    const int peer = sender + receiver - my_rank();
    if (is_bidirectional) {
      EXPECT_OK(
          dart_sendrecv(sent.data(), sent.size(), kWord, tag_, peer, received.data(), sent.size(), kWord, tag_, peer));
    } else {
      EXPECT_OK(my_rank() == sender ? dart_send(sent.data(), sent.size(), kWord, tag_, peer) : DART_OK);
      if (my_rank() != receiver) continue;
      EXPECT_OK(dart_recv(received.data(), sent.size(), kWord, tag_, peer));
    }
    EXPECT_SAME(received, sent);
  }
}

void RandomProgram::start_reduction(TeamState& team) {
  const size_t count = draw_word_count();
  if (team.is_member()) {
    team.pending.push_back({AffineComposition::make_operand(team.me, count), Words(count)});
    PendingReduction& call = team.pending.back();
    EXPECT_OK(
        dartx_iallreduce(call.operand.data(), call.result.data(), count, kWord, composition_, team.id, &call.handle));
  }
}

void RandomProgram::finish_reductions(TeamState& team) {
  for (; !team.pending.empty(); team.pending.pop_back()) {
    PendingReduction& call = team.pending.back();
    EXPECT_OK(dart_wait(&call.handle));
    EXPECT_SAME(call.result, AffineComposition::compute_result(team.size(), call.result.size()));
  }
}

void RandomProgram::access_segment(TeamState& team) {
  if (team.segments.empty()) {
    return allocate_segment(team);
  }
  constexpr std::array kAccesses{&RandomProgram::transfer_ranges, &RandomProgram::transfer_ranges,
                                 &RandomProgram::accumulate_ranges, &RandomProgram::update_under_lock};
  Segment& segment = random_.draw_element(team.segments);
  (this->*random_.draw_element(kAccesses))(team, segment);
  if (team.is_member()) {
    run_barrier(team.id);
    EXPECT_SAME(std::span(segment.local_data, segment.model[team.me].size()), segment.model[team.me]);
    run_barrier(team.id);
  }
}

// Splits each member's memory into ranges. One random member reads and then overwrites each range.
void RandomProgram::transfer_ranges(TeamState& team, Segment& segment) {
  for (int target = 0; target < team.size(); ++target) {
    Words& model = segment.model[target];
    for (size_t first = 0, ranges = 0; first < model.size() && ranges < 3; ++ranges) {
      const size_t count = std::min(draw_word_count(), model.size() - first);
      const bool is_origin = static_cast<int>(random_.draw_below(team.size())) == team.me;
      const std::array modes{random_.draw_element(kCompletionModes), random_.draw_element(kCompletionModes)};
      const Words values = draw_words(count);
      if (is_origin) {
        Words fetched(count);
        get_and_complete(modes[0], fetched.data(), get_word_gptr(segment.parts[target], first), count, kWord, kWord);
        EXPECT_SAME(fetched, std::span(model).subspan(first, count));
        put_and_complete(modes[1], get_word_gptr(segment.parts[target], first), values.data(), count, kWord, kWord);
      }
      std::copy(values.begin(), values.end(), &model[first]);
      first += count;
    }
  }
}

// Members add to ranges that overlap, and flush once.
void RandomProgram::accumulate_ranges(TeamState& team, Segment& segment) {
  std::list<Words> operands;
  for (size_t additions = random_.draw_below(8 * team.size()); additions > 0; --additions) {
    const size_t target = random_.draw_below(team.size());
    Words& model = segment.model[target];
    const size_t first = random_.draw_below(std::min<size_t>(model.size(), 10));
    const Words& values = operands.emplace_back(draw_words(std::min(draw_word_count(), model.size() - first)));
    if (static_cast<int>(random_.draw_below(team.size())) == team.me) {
      EXPECT_OK(dart_accumulate(get_word_gptr(segment.parts[target], first), values.data(), values.size(), kWord,
                                DART_OP_SUM));
    }
    std::transform(values.begin(), values.end(), &model[first], &model[first], std::plus());
  }
  EXPECT_OK(team.is_member() ? dart_flush_all(segment.parts[0]) : DART_OK);
}

void RandomProgram::update_under_lock(TeamState& team, Segment& segment) {
  const size_t target = random_.draw_below(team.size());
  const size_t rounds = random_.draw_between(1, 3);
  segment.model[target][0] += rounds * team.size();
  if (team.is_member() && team.lock == DART_LOCK_NULL) {
    EXPECT_OK(dart_team_lock_init(team.id, &team.lock));
  }
  for (size_t round = 0; team.is_member() && round < rounds; ++round) {
    EXPECT_OK(dart_lock_acquire(team.lock));
    put_word(segment.parts[target], get_word(segment.parts[target]) + 1);
    EXPECT_OK(dart_lock_release(team.lock));
  }
}

}  // namespace fletch::test
