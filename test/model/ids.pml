/*
 * IdPool, IdSearch and AllocatedIds: on each of two units, two threads create and destroy teams at the same time.
 * The second thread may back off once to any word, with or without contention.
 * Checks that members agree, that no unit has an id twice, that no thread waits for another, and that no id leaks.
 *
 * FAULT 1: reserve_free_ids does not mark its ids as used. FAULT 2: masks of different words are intersected.
 */
#define WORDS 3
#define FULL 3 /* two ids in a word */
#define AT(word) (unit * WORDS + (word))

byte used_bitmap[2 * WORDS], live[2 * WORDS];
chan inbox[4] = [1] of { byte, byte, byte };

proctype Thread(byte unit; byte thread) {
  byte round, word, mask, peer_word, peer_mask, selected, backoff_seed, peer_backoff_seed;
  bool has_backed_off;
  for (round : thread .. 1) {
    d_step { word = 0; has_backed_off = false }
    do
    :: d_step {
        do
        :: word < WORDS && used_bitmap[AT(word)] == FULL -> word++
        :: else -> break
        od;
        mask = (word < WORDS -> FULL & ~used_bitmap[AT(word)] : 0);
        if
        :: word < WORDS && FAULT != 1 -> used_bitmap[AT(word)] = FULL
        :: else
        fi
      }
      atomic {
        if
        :: unit == 0 && thread == 1 && !has_backed_off -> select(backoff_seed : 0 .. WORDS)
        :: else
        fi;
        inbox[2 * thread + 1 - unit] ! word, mask, backoff_seed
      }
      inbox[2 * thread + unit] ? peer_word, peer_mask, peer_backoff_seed;
      d_step {
        selected = (word == peer_word || FAULT == 2 -> mask & peer_mask : 0);
        selected = (selected == FULL -> 1 : selected);
        if
        :: word < WORDS ->
          assert((live[AT(word)] & selected) == 0 && (selected == 0 || word == peer_word));
          used_bitmap[AT(word)] = used_bitmap[AT(word)] & ~mask | selected;
          live[AT(word)] = live[AT(word)] | selected
        :: else
        fi
      }
      if
      :: selected == 0 && backoff_seed + peer_backoff_seed != 0 ->
        word = backoff_seed + peer_backoff_seed - 1; has_backed_off = true
      :: selected != 0 || backoff_seed + peer_backoff_seed == 0 && (word == WORDS || peer_word == WORDS) -> break
      :: else -> word = (word == peer_word -> word + 1 : (word > peer_word -> word : peer_word))
      fi;
      d_step { backoff_seed = 0; peer_backoff_seed = 0; peer_word = 0; peer_mask = 0; mask = 0 } /* fewer states */
    od;
    if
    :: selected != 0 ->
      d_step { live[AT(word)] = live[AT(word)] & ~selected; used_bitmap[AT(word)] = used_bitmap[AT(word)] & ~selected }
    :: true
    fi
  }
}

init {
  byte index;
  atomic { run Thread(0, 0); run Thread(0, 1); run Thread(1, 0); run Thread(1, 1) }
  _nr_pr == 1;
  for (index : 0 .. 2 * WORDS - 1) { assert(used_bitmap[index] == live[index]) }
}
