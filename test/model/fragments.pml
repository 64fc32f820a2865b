/*
 * Large collectives in shared memory: the reuse of a workspace (WorkspacePool), a stream through its ring
 * (StreamWriter, StreamReader), and a reduction that reuses slots without acknowledgments (FragmentReduction).
 * Each unit has a single workspace here, so that every collective reuses it.
 *
 * FAULT 1: a workspace is reused before its readers have finished. FAULT 2: the writer ignores `consumed`.
 * FAULT 3: the reduction's window is the whole ring. FAULT 4: flags restart at sequence number 1.
 */
#define UNITS 3
#define COLLECTIVES 2
#define FRAGMENTS 4
#define SLOTS 2
#define WINDOW (FAULT == 3 -> SLOTS : SLOTS / 2)
#define FINISHED 255
#define SLOT(unit, fragment) (SLOTS * (unit) + (fragment) % SLOTS)
#define OWNER(fragment) ((fragment) % UNITS)
#define HOST(fragment) (((fragment) + 1) % UNITS)
#define SEQUENCE(fragment) ((FAULT == 4 -> 0 : FRAGMENTS * collective) + (fragment) + 1)
#define HAS_OPERAND(unit) (unit == me || operand_flag[SLOT(unit, reduced)] == SEQUENCE(reduced))
/* The data of a fragment: its number, and a bit for each unit whose input it contains. */
#define DATA(fragment, units) (8 * (FRAGMENTS * collective + (fragment)) + (units))

bool is_reduction[COLLECTIVES];
byte key[UNITS], produced[UNITS], consumed[UNITS];
byte arrived[COLLECTIVES];
byte ring[SLOTS * UNITS], operand_flag[SLOTS * UNITS], result_flag[SLOTS * UNITS];

proctype Unit(byte me) {
  byte collective, other, contributed, reduced, received;
  for (collective : 0 .. COLLECTIVES - 1) {
    for (other : 0 .. UNITS - 1) {
      FAULT == 1 || collective == 0 || key[other] != collective || consumed[other] == FINISHED
    }
    key[me] = collective + 1;
    d_step { produced[me] = 0; consumed[me] = 0; contributed = 0; received = 0; reduced = me; other = 0 }
    arrived[collective]++;
    arrived[collective] == UNITS;

    if
    :: !is_reduction[collective] && me == collective ->
      for (contributed : 0 .. FRAGMENTS - 1) {
        for (other : 0 .. UNITS - 1) { FAULT == 2 || other == me || consumed[other] + SLOTS > contributed }
        ring[SLOT(me, contributed)] = DATA(contributed, 7);
        produced[me]++
      }
    :: !is_reduction[collective] && me != collective ->
      for (received : 0 .. FRAGMENTS - 1) {
        produced[collective] > received;
        assert(ring[SLOT(collective, received)] == DATA(received, 7));
        consumed[me]++
      }
    :: is_reduction[collective] ->
      do
      :: contributed < FRAGMENTS && contributed < received + WINDOW ->
        if
        :: OWNER(contributed) != me ->
          ring[SLOT(me, contributed)] = DATA(contributed, 1 << me);
          operand_flag[SLOT(me, contributed)] = SEQUENCE(contributed)
        :: else
        fi;
        contributed++
      :: reduced < FRAGMENTS && reduced < received + WINDOW && HAS_OPERAND(0) && HAS_OPERAND(1) && HAS_OPERAND(2) ->
        d_step {
          for (other : 0 .. UNITS - 1) { assert(other == me || ring[SLOT(other, reduced)] == DATA(reduced, 1 << other)) }
          ring[SLOT(HOST(reduced), reduced)] = DATA(reduced, 7)
        }
        d_step { result_flag[SLOT(me, reduced)] = SEQUENCE(reduced); reduced = reduced + UNITS }
      :: received < FRAGMENTS && result_flag[SLOT(OWNER(received), received)] == SEQUENCE(received) ->
        d_step { assert(ring[SLOT(HOST(received), received)] == DATA(received, 7)); received++ }
      :: contributed == FRAGMENTS && received == FRAGMENTS -> break
      od
    fi;
    consumed[me] = FINISHED
  }
}

init {
  byte index;
  atomic {
    for (index : 0 .. COLLECTIVES - 1) {
      if
      :: is_reduction[index] = true
      :: is_reduction[index] = false
      fi
    }
    for (index : 0 .. UNITS - 1) { run Unit(index) }
  }
}
