#include "bench/armci/cases.h"

#include <ga.h>
#include <macdecls.h>
#include <stdlib.h>

/* Each process owns kRows rows of `data` and of `sums`, and one counter. It works on those of the next process. */
enum { kSmall = 32, kLarge = 256, kRows = kLarge, kColumns = 1000, kScattered = 256 };

static int data, sums, counters;
static int* unused_arrays;
static int unused_array_count;
static double generation;
static int patch_extent;
static double patch[kLarge * kLarge];
static double scale = 2;
static long last_counter_value;
static bool all_created;

static int get_next_process(void) { return (GA_Nodeid() + 1) % GA_Nnodes(); }

static int create_array(int type, int rows_each, int columns) {
  int dims[] = {rows_each * GA_Nnodes(), columns};
  int chunk[] = {rows_each, columns};
  return NGA_Create(type, 2, dims, "benchmark", chunk);
}

typedef struct {
  int first[2];
  int last[2];
  int leading_dimension;
} Patch;

static Patch get_patch(int process) {
  return (Patch){{process * kRows, 0}, {process * kRows + patch_extent - 1, patch_extent - 1}, patch_extent};
}

static bool patch_equals(double expected) {
  for (int i = 0; i < patch_extent * patch_extent; ++i) {
    if (patch[i] != expected) return false;
  }
  return true;
}

static bool sums_equal(int process, double expected) {
  Patch bounds = get_patch(process);
  NGA_Get(sums, bounds.first, bounds.last, patch, &bounds.leading_dimension);
  return patch_equals(expected);
}

static void start(void) {
  GA_Initialize();
  MA_init(C_DBL, 1000000, 1000000);
}

static void open_arrays(int patch_size, int extra_array_count) {
  patch_extent = patch_size;
  unused_array_count = extra_array_count;
  unused_arrays = calloc(unused_array_count + 1, sizeof *unused_arrays);
  for (int i = 0; i < unused_array_count / 2; ++i) unused_arrays[i] = create_array(C_DBL, 1, 8);
  data = create_array(C_DBL, kRows, kColumns);
  sums = create_array(C_DBL, kRows, kColumns);
  counters = create_array(C_LONG, 1, 1);
  for (int i = unused_array_count / 2; i < unused_array_count; ++i) unused_arrays[i] = create_array(C_DBL, 1, 8);
}

static void close_arrays(void) {
  for (int i = 0; i < unused_array_count; ++i) GA_Destroy(unused_arrays[i]);
  free(unused_arrays);
  GA_Destroy(counters);
  GA_Destroy(sums);
  GA_Destroy(data);
}

static void refill(void) {
  ++generation;
  GA_Fill(data, &generation);
  GA_Zero(sums);
  GA_Zero(counters);
  for (int i = 0; i < patch_extent * patch_extent; ++i) patch[i] = -generation;
}

static void run_read_inc(size_t count) {
  int cell[] = {get_next_process(), 0};
  for (size_t i = 0; i < count; ++i) last_counter_value = NGA_Read_inc(counters, cell, 1);
}

static bool check_read_inc(size_t count) { return last_counter_value == (long)count - 1; }

static void run_accumulate(size_t count) {
  Patch bounds = get_patch(get_next_process());
  for (size_t i = 0; i < count; ++i) NGA_Acc(sums, bounds.first, bounds.last, patch, &bounds.leading_dimension, &scale);
  GA_Sync();
}

static bool check_accumulate(size_t count) { return sums_equal(GA_Nodeid(), -generation * scale * (double)count); }

static void run_get(size_t count) {
  Patch bounds = get_patch(get_next_process());
  for (size_t i = 0; i < count; ++i) NGA_Get(data, bounds.first, bounds.last, patch, &bounds.leading_dimension);
}

static bool check_get(size_t count) { return count == 0 || patch_equals(generation); }

static void run_put(size_t count) {
  Patch bounds = get_patch(get_next_process());
  for (size_t i = 0; i < count; ++i) NGA_Put(sums, bounds.first, bounds.last, patch, &bounds.leading_dimension);
  GA_Sync();
}

static bool check_put(size_t count) { return count == 0 || sums_equal(GA_Nodeid(), -generation); }

static void run_gather(size_t count) {
  int cells[2 * kScattered];
  for (int i = 0; i < kScattered; ++i) {
    cells[2 * i] = get_next_process() * kRows + i % kRows;
    cells[2 * i + 1] = i * 37 % kColumns;
  }
  for (size_t i = 0; i < count; ++i) NGA_Gather_flat(data, patch, cells, kScattered);
}

static bool check_gather(size_t count) {
  return count == 0 || (patch[0] == generation && patch[kScattered - 1] == generation);
}

static void run_sync(size_t count) {
  for (size_t i = 0; i < count; ++i) GA_Sync();
}

static void run_create(size_t count) {
  all_created = true;
  for (size_t i = 0; i < count; ++i) {
    const int array = create_array(C_DBL, 32, 64);
    all_created &= array != 0;
    GA_Destroy(array);
  }
}

static bool check_create(size_t count) { return count == 0 || all_created; }

static void run_tasks(size_t count, void (*compute)(size_t task)) {
  int counter[] = {0, 0};
  const int processes = GA_Nnodes();
  for (long task = 0; (task = NGA_Read_inc(counters, counter, 1)) < (long)count * processes;) {
    /* Two consecutive tasks share an owner, so that round-robin scheduling does not make every task local. */
    Patch bounds = get_patch((int)(task / 2 % processes));
    NGA_Get(data, bounds.first, bounds.last, patch, &bounds.leading_dimension);
    compute(task);
    NGA_Acc(sums, bounds.first, bounds.last, patch, &bounds.leading_dimension, &scale);
  }
  GA_Sync();
}

static bool check_tasks(size_t count) {
  int received = 0;
  for (size_t task = 0; task < count * GA_Nnodes(); ++task) received += (int)(task / 2 % GA_Nnodes()) == GA_Nodeid();
  return sums_equal(GA_Nodeid(), generation * scale * received);
}

static const GaCase kCases[] = {
    {"NGA_Read_inc", 0.25, kSmall, 0, run_read_inc, check_read_inc},
    {"NGA_Acc/32x32", 0.25, kSmall, 0, run_accumulate, check_accumulate},
    {"NGA_Get/32x32", 0.25, kSmall, 0, run_get, check_get},
    {"GA_Sync", 0.5, kSmall, 0, run_sync, NULL},
    {"create_destroy/64x64", 0.5, kSmall, 0, run_create, check_create},
    {"NGA_Put/32x32", 0, kSmall, 0, run_put, check_put},
    {"NGA_Acc/256x256", 0, kLarge, 0, run_accumulate, check_accumulate},
    {"NGA_Get/256x256", 0, kLarge, 0, run_get, check_get},
    {"NGA_Gather/256", 0, kSmall, 0, run_gather, check_gather},
    /* ARMCI-MPI runs out of MPICH's windows at about 2,000 arrays. */
    {"NGA_Read_inc/1000_arrays", 0, kSmall, 1000, run_read_inc, check_read_inc},
    {NULL, 0, 0, 0, NULL, NULL},
};

const GaProgram ga_program = {start, GA_Terminate, open_arrays, close_arrays, refill, kCases, run_tasks, check_tasks};
