/*
 * Lock: a NodeLock on each node, and a global ticket lock that a node holds across a few local handoffs.
 * Checks exclusion, freedom from deadlock, and that one global ticket covers at most HANDOFF_BUDGET acquisitions.
 *
 * FAULT 1: a node keeps the lock although none of its units waits. FAULT 2: the budget is not decremented.
 */
#define HANDOFF_BUDGET 2

byte next[2], serving[2], local_handoff_budget[2];
byte global_next, global_serving;
byte holders, local_acquisitions;

proctype Unit(byte node; byte rounds) {
  byte round, ticket;
  bool held;
  for (round : 1 .. rounds) {
    if
    :: /* acquire */
      d_step { ticket = next[node]; next[node]++ }
      serving[node] == ticket;
      if
      :: local_handoff_budget[node] == 0 ->
        d_step { ticket = global_next; global_next++ }
        global_serving == ticket;
        local_handoff_budget[node] = HANDOFF_BUDGET
      :: else
      fi;
      held = true
    :: /* try_acquire */
      ticket = serving[node];
      d_step { held = next[node] == ticket; next[node] = next[node] + held }
      if
      :: held && local_handoff_budget[node] == 0 ->
        ticket = global_serving;
        d_step { held = global_next == ticket; global_next = global_next + held }
        if
        :: held -> local_handoff_budget[node] = HANDOFF_BUDGET
        :: else -> serving[node]++
        fi
      :: else
      fi
    fi;
    ticket = 0;

    if
    :: held ->
      d_step { holders++; local_acquisitions++; assert(holders == 1 && local_acquisitions <= HANDOFF_BUDGET) }
      holders--;
      if
      :: FAULT == 1 || next[node] - serving[node] > 1 ->
        local_handoff_budget[node] = local_handoff_budget[node] - (FAULT != 2)
      :: else -> local_handoff_budget[node] = 0
      fi;
      if
      :: local_handoff_budget[node] == 0 -> d_step { global_serving++; local_acquisitions = 0 }
      :: else
      fi;
      d_step { serving[node]++; held = false }
    :: else
    fi
  }
}

init { atomic { run Unit(0, 2); run Unit(0, 1); run Unit(1, 1); run Unit(1, 1) } }
