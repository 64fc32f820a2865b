/* Makes the invalid call that its last argument selects, on the last process. It also checks the headers as C99. */

#include <armci.h>
#include <armcix.h>
#include <string.h>

enum { kBytes = 1024, kMaxProcs = 4 };

static const char* test_case;

static int is_case(const char* name) { return strcmp(test_case, name) == 0; }

static void run_invalid_transfer(char* block, char* freed) {
  double values[kBytes] = {0};
  double one = 1;
  int packed = 16;
  int count[] = {16, 3};
  int wide = 512;
  int narrow = 8;
  int odd = 20;
  void* from[] = {values, values};
  void* to[] = {block, block + kBytes - 4};
  armci_giov_t vector = {from, to, 8, 2};

  if (is_case("rank")) ARMCI_Put(values, block, 8, 7);
  if (is_case("address")) ARMCI_Get((void*)0x40, values, 8, 0);
  if (is_case("freed")) ARMCI_NbGet(freed, values, 8, 0, NULL);
  if (is_case("overrun")) ARMCI_Put(values, block + 1000, 25, 0);
  if (is_case("buffer")) ARMCI_Get(block, NULL, 8, 0);
  if (is_case("wide-stride")) ARMCI_GetS(block, &wide, values, &packed, count, 1, 0);
  if (is_case("narrow-stride")) ARMCI_PutS(values, &packed, block, &narrow, count, 1, 0);
  if (is_case("odd-stride")) ARMCI_AccS(ARMCI_ACC_DBL, &one, values, &packed, block, &odd, count, 1, 0);
  if (is_case("segment")) ARMCI_PutV(&vector, 1, 0);
  if (is_case("alignment")) ARMCI_Rmw(ARMCI_FETCH_AND_ADD_LONG, values, block + 4, 1, 0);
}

static void run_invalid_control_call(char* own_block, ARMCI_Group* freed) {
  int ranks[] = {1, 1};
  ARMCI_Group group;
  if (is_case("interior")) ARMCI_Free(own_block + 8);
  if (is_case("twice")) ARMCI_Group_create(2, ranks, &group);
  if (is_case("group")) armci_msg_group_barrier(freed);
  if (is_case("operation")) armci_msg_igop(ranks, 2, "avg");
  if (is_case("root")) armci_msg_bcast(ranks, 4, -3);
  if (is_case("message")) armci_msg_rcv(5, own_block, 8, NULL, 0);
  if (is_case("mutex")) ARMCI_Lock(1, 0);
  if (is_case("unlock")) ARMCI_Unlock(0, 0);
  if (is_case("error")) ARMCI_Error("100% wrong", 256);
}

int main(int argc, char** argv) {
  void* blocks[kMaxProcs];
  void* freed_blocks[kMaxProcs];
  ARMCI_Group world;
  ARMCI_Group group;
  ARMCI_Group freed_group;

  test_case = argv[argc - 1];
  MPI_Init(&argc, &argv);
  const int rank = armci_msg_me();
  const int is_failing_rank = rank == armci_msg_nproc() - 1;
  if (is_failing_rank && is_case("early")) ARMCI_AllFence();
  ARMCI_Init();
  ARMCI_Create_mutexes(1);
  ARMCI_Malloc(blocks, kBytes);
  ARMCI_Malloc(freed_blocks, kBytes);
  if (is_case("mismatch")) ARMCI_Free(is_failing_rank ? blocks[rank] : freed_blocks[rank]);
  ARMCI_Free(freed_blocks[rank]);
  ARMCI_Group_get_world(&world);
  ARMCIX_Group_dup(&world, &group);
  freed_group = group;
  ARMCI_Group_free(&group);

  if (is_case("message") && !is_failing_rank) armci_msg_snd(5, blocks[rank], kBytes, armci_msg_nproc() - 1);
  if (is_failing_rank) {
    run_invalid_transfer(blocks[0], freed_blocks[0]);
    run_invalid_control_call(blocks[rank], &freed_group);
  }
  ARMCI_Finalize();
  MPI_Finalize();
  return 0;
}
