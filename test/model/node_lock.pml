/*
 * NodeLock's waiting array. A release loads `next` before it stores `serving`, so it can miss a new ticket. Two slots
 * make tickets collide. Checks exclusion and that no waiter misses its turn.
 *
 * FAULT 1: a waiter reads the slot after the lock. FAULT 2: a waiter whose turn is second uses the array too.
 */
#define MAX_SPINNERS (FAULT == 2 -> 1 : 2)

byte next, serving, holders;
byte slots[2];

proctype Unit(byte rounds) {
  byte ticket, seen, distance, waiter_count;
  do
  :: rounds == 0 -> break
  :: else ->
    d_step { rounds--; ticket = next; next++ }
    distance = ticket - serving;
    do
    :: distance <= MAX_SPINNERS -> break
    :: else ->
      if
      :: FAULT == 1 -> distance = ticket - serving; seen = slots[ticket % 2]
      :: else -> seen = slots[ticket % 2]; distance = ticket - serving
      fi;
      distance <= MAX_SPINNERS || slots[ticket % 2] != seen -> seen = 0
    od;
    serving == ticket;
    d_step { holders++; assert(holders == 1); distance = 0 }

    d_step { holders--; waiter_count = next - ticket - 1 }
    serving++;
    slots[ticket % 2] = slots[ticket % 2] + (waiter_count >= 2);
    d_step { ticket = 0; waiter_count = 0 }
  od
}

init { atomic { run Unit(2); run Unit(1); run Unit(1); run Unit(1) } }
