/*
 * ShmAllgather, and the reuse of its slots by one team after another (CollectiveContext::drain, TeamTable::destroy).
 * All teams have the same id, and each is created by its members alone, so one unit can be several teams ahead.
 *
 * FAULT 1: no double buffering. FAULT 2: no drain. FAULT 3: a new team starts at sequence number 0.
 */
#define UNITS 3
#define TEAMS 3
#define LINE(unit) (2 * (unit) + (FAULT == 1 -> 0 : sequence_number % 2))
#define MEMBER(unit) ((members[team] >> (unit)) & 1)
#define FOR_MEMBERS(body) for (other : 0 .. UNITS - 1) { if :: MEMBER(other) -> body :: else fi }
#define MARKER (4 * team + round + 1)

byte members[TEAMS] = {3, 6, 7};
byte rounds[TEAMS];
byte joined_members[TEAMS];
byte team_sequence_number[TEAMS];

byte line_data[2 * UNITS];
byte line_sequence_number[2 * UNITS];
byte finished[UNITS];

proctype Unit(byte me) {
  byte team, round, sequence_number, initial_sequence_number, other;
  for (team : 0 .. TEAMS - 1) {
    if
    :: MEMBER(me) ->
      d_step {
        team_sequence_number[team] = (FAULT != 3 && initial_sequence_number > team_sequence_number[team] ->
                                      initial_sequence_number : team_sequence_number[team]);
        joined_members[team] = joined_members[team] | (1 << me)
      }
      joined_members[team] == members[team] -> sequence_number = team_sequence_number[team];

      for (round : 1 .. rounds[team]) {
        sequence_number++;
        line_data[LINE(me)] = MARKER;
        line_sequence_number[LINE(me)] = sequence_number;
        FOR_MEMBERS(line_sequence_number[LINE(other)] == sequence_number);
        FOR_MEMBERS(assert(line_data[LINE(other)] == MARKER));
        finished[me] = sequence_number
      }

      FOR_MEMBERS((FAULT == 2 || rounds[team] == 0 || finished[other] >= sequence_number));
      initial_sequence_number = sequence_number
    :: else
    fi
  }
}

init {
  byte index, count;
  atomic {
    for (index : 0 .. TEAMS - 1) {
      select (count : 0 .. 3);
      rounds[index] = count
    }
    for (index : 0 .. UNITS - 1) { run Unit(index) }
  }
}
