/*
 * MessageRing: two senders share one ring of cells. A message that does not fit falls back to MPI, which delivers each
 * sender's fallbacks in order at any later time. The reader awaits either sender.
 * Checks that each sender's messages arrive intact and in order, and that no receive blocks forever.
 *
 * FAULT 1: the reader ignores a cell's fallback count. FAULT 2: it takes a fallback although cells are reserved.
 * FAULT 3: the writer does not check for free cells. FAULT 4: a cell is published before it is filled.
 * FAULT 5: the reader loads the reservation count before the fallback counter.
 */
#define MESSAGES 2
#define CELLS 2
#define FRONT (cell_sequence_number[cells_read % CELLS] == cells_read + 1)
#define HAS_FALLBACK(sender) (fallback_counter[sender] != fallbacks_received[sender])

byte cell_sequence_number[CELLS], cell_sender[CELLS], cell_fallback_count[CELLS], cell_message[CELLS], cell_size[CELLS];
byte cells_reserved, cells_read, fallback_counter[2];
chan fallbacks[2] = [MESSAGES] of { byte };

proctype Sender(byte sender) {
  byte message, size, cell, end;
  for (message : 0 .. MESSAGES - 1) {
    /* The reservation lock makes this atomic. A size of CELLS + 1 never fits. */
    atomic {
      select (size : 1 .. CELLS + 1);
      cell = cells_reserved;
      if
      :: cells_reserved + size - (FAULT == 3 -> cells_reserved : cells_read) <= CELLS ->
        cells_reserved = cells_reserved + size
      :: else
      fi;
      end = cells_reserved
    }
    if
    :: cell == end -> fallbacks[sender] ! message; fallback_counter[sender]++
    :: else
    fi;
    do
    :: cell < end ->
      cell_sequence_number[cell % CELLS] = (FAULT == 4 -> cell + 1 : cell_sequence_number[cell % CELLS]);
      d_step {
        cell_sender[cell % CELLS] = sender; cell_fallback_count[cell % CELLS] = fallback_counter[sender];
        cell_message[cell % CELLS] = message; cell_size[cell % CELLS] = size
      }
      d_step { cell_sequence_number[cell % CELLS] = cell + 1; cell++ }
    :: else -> atomic { size = 0; cell = 0; end = 0 }; break
    od
  }
}

proctype Receiver() {
  byte next[2], fallbacks_received[2], awaited, sender, message, remaining;
  bool has_fallback, is_empty;
  do
  :: next[0] == MESSAGES && next[1] == MESSAGES -> break
  :: else ->
    if
    :: next[0] < MESSAGES -> awaited = 0
    :: next[1] < MESSAGES -> awaited = 1
    fi;
poll:
    /* Failed polls change no state. Omitting them turns an infinite wait into a deadlock, which spin detects. */
    FRONT || HAS_FALLBACK(awaited) && cells_reserved == cells_read || FAULT == 2 || FAULT == 5;
    if
    :: FRONT ->
      sender = cell_sender[cells_read % CELLS];
      has_fallback = FAULT != 1 && cell_fallback_count[cells_read % CELLS] != fallbacks_received[sender]
    :: else ->
      is_empty = FAULT == 5 && cells_reserved == cells_read;
      has_fallback = HAS_FALLBACK(awaited);
      is_empty = (FAULT == 5 -> is_empty : FAULT == 2 || cells_reserved == cells_read);
      if
      :: has_fallback && is_empty -> sender = awaited
      :: else -> goto poll
      fi
    fi;
    if
    :: has_fallback -> fallbacks[sender] ? message; fallbacks_received[sender]++
    :: else ->
      atomic { message = cell_message[cells_read % CELLS]; remaining = cell_size[cells_read % CELLS] }
      do
      :: remaining > 0 && FRONT ->
        assert(cell_sender[cells_read % CELLS] == sender && cell_message[cells_read % CELLS] == message);
        d_step { cells_read++; remaining-- }
      :: remaining == 0 -> break
      od
    fi;
    atomic {
      assert(message == next[sender]);
      next[sender]++; awaited = 0; sender = 0; message = 0; has_fallback = false; is_empty = false
    }
  od
}

init { atomic { run Sender(0); run Sender(1); run Receiver() } }
