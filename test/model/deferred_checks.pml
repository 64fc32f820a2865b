/*
 * Deferred argument checks (CallHistory, StallDetector, mismatch_recovery.cpp). One unit makes one call that differs
 * from the others'. Nobody may hang or get data of another call, each unit gets an error by the first barrier after
 * the random calls, and the second one succeeds. A stall check may run at any time of a wait.
 *
 * FAULT 1: stamps omit the digest. FAULT 2: a failure is not published. FAULT 3: lagging members fail no further calls.
 * FAULT 4: steps omit the digest.
 */
#define UNITS 3
#define RANDOM_CALLS 3
#define CALLS 5
#define BARRIER 3 /* Other calls are the roots of broadcasts. */
#define ENTRY(unit, index) (CALLS * (unit) + (index))
#define STAMP (1000 * epoch + (FAULT == 1 -> own_count : digest))
#define STORED(unit) (count[unit] + in_step[unit])
#define DIFFERS_AT(unit, index) \
  (index < own_count && index < STORED(unit) && history[ENTRY(unit, index)] != history[ENTRY(me, index)])
#define HAS_MISMATCH(unit) (shared_epoch[unit] == epoch && \
  (DIFFERS_AT(unit, 0) || DIFFERS_AT(unit, 1) || DIFFERS_AT(unit, 2) || (FAULT != 2 && failed[unit])))
#define LINE(unit) (2 * (unit) + epoch % 2)
#define HAS_ARRIVED(unit) (line_epoch[LINE(unit)] == epoch + 1)

byte program[CALLS];
byte faulty_unit, faulty_index, faulty_call;

byte history[UNITS * CALLS], shared_epoch[UNITS], count[UNITS];
bool in_step[UNITS], failed[UNITS];
short log_stamp[UNITS * CALLS];
byte log_data[UNITS * CALLS];
byte line_epoch[2 * UNITS];
short line_descriptor[2 * UNITS];
byte recovering_count[CALLS], max_count[CALLS];

inline record_call() {
  digest = 5 * digest + call + 1;
  own_count++;
  count[me] = own_count;
  in_step[me] = false
}

proctype Unit(byte me) {
  byte index, call, epoch, own_count, failing_count, other;
  short digest;
  bool has_failed, has_abandoned, is_error, has_seen_error;
  for (index : 0 .. CALLS - 1) {
    d_step {
      call = (me == faulty_unit && index == faulty_index -> faulty_call : program[index]);
      is_error = failing_count > 0;
      if
      :: is_error -> failing_count--
      :: else ->
        shared_epoch[me] = epoch; count[me] = own_count; failed[me] = has_failed;
        history[ENTRY(me, own_count)] = call;
        in_step[me] = true
      fi
    }
    if
    :: is_error
    :: !is_error && call != BARRIER && !has_abandoned ->
      d_step { record_call(); is_error = has_failed }
      if
      :: is_error
      :: !is_error && call == me -> d_step { log_data[ENTRY(me, own_count)] = index; log_stamp[ENTRY(me, own_count)] = STAMP }
      :: !is_error && call != me ->
        other = (me == 2 && call == 0 -> 1 : call); /* Unit 1 forwards the data of root 0. */
        if
        :: atomic { log_stamp[ENTRY(other, own_count)] == STAMP ->
             assert(log_data[ENTRY(other, own_count)] == index && history[ENTRY(other, own_count - 1)] == call) }
           d_step { log_data[ENTRY(me, own_count)] = index; log_stamp[ENTRY(me, own_count)] = STAMP }
        :: atomic { HAS_MISMATCH(other) -> has_failed = true; failed[me] = true; is_error = true }
        fi
      fi
    :: !is_error && (call == BARRIER || has_abandoned) ->
      if
      :: !has_abandoned -> d_step { line_descriptor[LINE(me)] = (FAULT == 4 -> 0 : digest); line_epoch[LINE(me)] = epoch + 1 }
      :: else
      fi;
      other = 0;
      do
      :: other == UNITS -> break
      :: atomic { other < UNITS && HAS_ARRIVED(other) -> other++ }
      :: atomic { other < UNITS && !HAS_ARRIVED(other) && shared_epoch[other] == epoch && count[other] > own_count ->
           record_call(); has_abandoned = true; has_failed = true; failed[me] = true; is_error = true }
         break
      od;
      if
      :: is_error
      :: else ->
        is_error = line_descriptor[LINE(0)] != line_descriptor[LINE(1)] || line_descriptor[LINE(0)] != line_descriptor[LINE(2)];
        assert(is_error || !has_failed);
        if
        :: is_error ->
          d_step { recovering_count[epoch]++; max_count[epoch] = (own_count > max_count[epoch] -> own_count : max_count[epoch]) }
          recovering_count[epoch] == UNITS;
          failing_count = (FAULT == 3 -> 0 : max_count[epoch] - own_count)
        :: else
        fi;
        d_step { epoch++; own_count = 0; digest = 0; has_failed = false; has_abandoned = false }
      fi
    fi;
    d_step {
      has_seen_error = has_seen_error || is_error;
      assert(index != CALLS - 2 || has_seen_error);
      assert(index != CALLS - 1 || !is_error);
      other = 0
    }
  }
}

init {
  byte index, call;
  atomic {
    for (index : 0 .. CALLS - 1) {
      if
      :: program[index] = BARRIER
      :: index == 0 || index == 2 -> program[index] = 0
      :: index == 1 -> program[index] = 2
      fi
    }
    select (faulty_unit : 0 .. UNITS - 1);
    select (faulty_index : 0 .. RANDOM_CALLS - 2);
    select (call : 1 .. BARRIER);
    faulty_call = (program[faulty_index] + call) % (BARRIER + 1);
    for (index : 0 .. UNITS - 1) { run Unit(index) }
  }
}
