/*
 * ShmAllreduce on the tree 0 <- 1 <- 2, 0 <- 3, between eager broadcasts from any root (EagerCall, try_eager_broadcast).
 * The log holds LOG calls, and the call that would exceed it starts with a step.
 *
 * FAULT 1: a full log wraps around without a step. FAULT 2: stamps omit the epoch.
 * FAULT 3: an inner member publishes before its children have.
 */
#define UNITS 4
#define CALLS 5
#define LOG 2
#define PARENT(unit) ((unit) == 2 -> 1 : 0)
#define HAS_CHILDREN(unit) ((unit) < 2)
#define LINE(unit) (2 * (unit) + sequence_number % 2)
#define STAMP ((FAULT == 2 -> 0 : 8 * sequence_number) + call_count)
#define STEP UNITS

byte program[CALLS]; /* A broadcast's root, or STEP. */

byte line_data[2 * UNITS];
byte line_sequence_number[2 * UNITS];
byte release_data[UNITS];
byte release_sequence_number[UNITS];
byte log_data[LOG * UNITS];
byte log_stamp[LOG * UNITS];

inline gather_child(child) {
  (FAULT == 3 && me != 0) || line_sequence_number[LINE(child)] == sequence_number;
  value = value + line_data[LINE(child)]
}

inline run_step() {
  d_step { sequence_number++; value = call + 1; call_count = 0 }
  if
  :: me == 0 -> gather_child(1); gather_child(3)
  :: me == 1 -> gather_child(2)
  :: else
  fi;
  if
  :: me != 0 ->
    line_data[LINE(me)] = value;
    line_sequence_number[LINE(me)] = sequence_number;
    release_sequence_number[PARENT(me)] == sequence_number;
    value = release_data[PARENT(me)]
  :: else
  fi;
  if
  :: HAS_CHILDREN(me) -> release_data[me] = value; release_sequence_number[me] = sequence_number
  :: else
  fi;
  assert(value == UNITS * (call + 1))
}

proctype Unit(byte me) {
  byte call, call_count, sequence_number, value, source, index;
  for (call : 0 .. CALLS - 1) {
    if
    :: program[call] == STEP || (FAULT != 1 && call_count == LOG) -> run_step()
    :: else
    fi;
    if
    :: program[call] != STEP ->
      d_step { index = call_count % LOG; call_count++; source = (me == 0 -> program[call] : PARENT(me)); value = call + 1 }
      if
      :: me != program[call] -> log_stamp[LOG * source + index] == STAMP; value = log_data[LOG * source + index]
      :: else
      fi;
      assert(value == call + 1);
      if
      :: me == program[call] || HAS_CHILDREN(me) ->
        log_data[LOG * me + index] = value;
        log_stamp[LOG * me + index] = STAMP
      :: else
      fi
    :: else
    fi
  }
}

init {
  byte index;
  atomic {
    for (index : 0 .. CALLS - 1) {
      if
      :: program[index] = 2
      :: index % 2 == 0 -> program[index] = 0
      :: index % 2 == 1 -> program[index] = STEP
      fi
    }
    for (index : 0 .. UNITS - 1) { run Unit(index) }
  }
}
