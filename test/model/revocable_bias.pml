/*
 * RevocableBias, as NodeAtomics uses it: single updates take the fence-free fast path, and a bulk update revokes it.
 * Each unit's stores to its epoch counter wait in a store buffer, which drains at any time or at a membarrier.
 * Checks that no single update overlaps a bulk one, and freedom from deadlock.
 *
 * FAULT 1: no membarrier. FAULT 2: the revoker does not wait for odd epoch counters.
 * FAULT 3: a second revoker treats REVOKING as REVOKED. FAULT 4: the state is read before the counter is incremented.
 * FAULT 5: after revocation, a single update takes no lock.
 */
#define UNITS 3
#define BIASED 0
#define REVOKING 1
#define REVOKED 2
#define LOCK_STRIPE d_step { !stripe_locked -> stripe_locked = true }

byte bias_state;
bool stripe_locked, in_bulk;
byte written[UNITS]; /* An epoch counter as its unit sees it, */
byte visible[UNITS]; /* and as the others do. The values between are in the buffer. */

active proctype StoreBuffers() {
end:
  do
  :: d_step { visible[0] < written[0] -> visible[0]++ }
  :: d_step { visible[1] < written[1] -> visible[1]++ }
  :: d_step { visible[2] < written[2] -> visible[2]++ }
  od
}

proctype Unit(byte me; byte updates) {
  byte other, seen;
  bool is_biased;
  do
  :: updates == 0 -> break
  :: updates > 0 -> /* single */
    updates--;
    if
    :: FAULT == 4 -> is_biased = bias_state == BIASED; written[me]++
    :: else -> written[me]++; is_biased = bias_state == BIASED
    fi;
    assert(!is_biased || !in_bulk);
    written[me]++;
    if
    :: !is_biased && FAULT == 5 -> assert(!in_bulk)
    :: !is_biased && FAULT != 5 -> LOCK_STRIPE; assert(!in_bulk); stripe_locked = false
    :: is_biased -> is_biased = false
    fi
  :: updates > 0 -> /* bulk */
    updates--;
    if
    :: bias_state == REVOKED || FAULT == 3 && bias_state == REVOKING
    :: else ->
      bias_state = (bias_state == BIASED -> REVOKING : bias_state);
      for (other : 0 .. UNITS - 1) { visible[other] = (FAULT == 1 -> visible[other] : written[other]) }
      for (other : 0 .. UNITS - 1) {
        seen = visible[other];
        FAULT == 2 || seen % 2 == 0 || visible[other] != seen -> seen = 0
      }
      atomic { bias_state = REVOKED; other = 0 }
    fi;
    LOCK_STRIPE;
    in_bulk = true;
    in_bulk = false;
    stripe_locked = false
  od
}

init { atomic { run Unit(0, 2); run Unit(1, 2); run Unit(2, 1) } }
