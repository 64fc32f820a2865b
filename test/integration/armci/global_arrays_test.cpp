// A Global Arrays program. The library under it was compiled against ARMCI-MPI's headers.

#include <ga-mpi.h>
#include <ga.h>
#include <macdecls.h>

#include <array>
#include <numeric>

#include "test/integration/armci/fixtures.hpp"

namespace fletch::armci {
namespace {

class GlobalArrays : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    GA_Initialize();
    MA_init(C_DBL, 1000000, 1000000);
  }
  static void TearDownTestSuite() { GA_Terminate(); }
};

using Index = std::array<int, 2>;
constexpr int kMatrixOrder = 24;

/// A square array of zeros.
template <typename T>
class Matrix {
 public:
  explicit Matrix(int type, int group = GA_Pgroup_get_default(), int ghost_width = 0) : handle_(GA_Create_handle()) {
    Index dims{kMatrixOrder, kMatrixOrder};
    Index widths{ghost_width, ghost_width};
    GA_Set_data(handle_, 2, dims.data(), type);
    GA_Set_pgroup(handle_, group);
    if (ghost_width > 0) GA_Set_ghosts(handle_, widths.data());
    EXPECT_NE(GA_Allocate(handle_), 0);
    GA_Zero(handle_);
  }
  ~Matrix() { GA_Destroy(handle_); }
  Matrix(const Matrix&) = delete;
  Matrix& operator=(const Matrix&) = delete;

  operator int() const { return handle_; }

  void put(std::vector<T> values) { NGA_Put(handle_, first_.data(), last_.data(), values.data(), &leading_dimension_); }
  void add(std::vector<T> values, T scale) {
    NGA_Acc(handle_, first_.data(), last_.data(), values.data(), &leading_dimension_, &scale);
  }
  std::vector<T> get() {
    std::vector<T> values(kMatrixOrder * kMatrixOrder);
    NGA_Get(handle_, first_.data(), last_.data(), values.data(), &leading_dimension_);
    return values;
  }

 private:
  int handle_;
  Index first_{0, 0};
  Index last_{kMatrixOrder - 1, kMatrixOrder - 1};
  int leading_dimension_ = kMatrixOrder;
};

template <typename T>
std::vector<T> make_pattern(unsigned seed) {
  std::vector<T> values(kMatrixOrder * kMatrixOrder);
  for (size_t i = 0; i < values.size(); ++i) values[i] = make_small_value<T>(i * i / 3 + seed);
  return values;
}

/// The last process fills the array.
template <typename T>
void fill_matrix(Matrix<T>& matrix, const std::vector<T>& values) {
  if (my_rank() == world_size() - 1) matrix.put(values);
  GA_Sync();
}

template <typename T>
void put_accumulate_and_get(int type) {
  Matrix<T> matrix(type);
  std::vector<T> expected = make_pattern<T>(0);
  fill_matrix(matrix, expected);
  matrix.add(make_pattern<T>(my_rank()), make_small_value<T>(my_rank() + 5));
  GA_Sync();
  for (int rank = 0; rank < world_size(); ++rank) {
    const std::vector<T> added = make_pattern<T>(rank);
    for (size_t i = 0; i < expected.size(); ++i) expected[i] += make_small_value<T>(rank + 5) * added[i];
  }
  EXPECT_TRUE(matrix.get() == expected) << "type " << type;
}

TEST_F(GlobalArrays, PutsAccumulatesAndGetsEveryType) {
  put_accumulate_and_get<int>(C_INT);
  put_accumulate_and_get<long>(C_LONG);
  put_accumulate_and_get<float>(C_FLOAT);
  put_accumulate_and_get<double>(C_DBL);
  put_accumulate_and_get<std::complex<float>>(C_SCPL);
  put_accumulate_and_get<std::complex<double>>(C_DCPL);
}

TEST_F(GlobalArrays, GetsAPatchWithoutBlocking) {
  Matrix<int> matrix(C_INT);
  const std::vector<int> values = make_pattern<int>(1);
  fill_matrix(matrix, values);
  Index first{3, 5};
  Index last{20, 19};
  int row = 30;
  std::vector<int> patch(18 * row);
  ga_nbhdl_t handle = 0;
  NGA_NbGet(matrix, first.data(), last.data(), patch.data(), &row, &handle);
  NGA_NbWait(&handle);
  for (int i = 0; i < 18 * row; ++i)
    EXPECT_EQ(patch[i], i % row < 15 ? values[(3 + i / row) * kMatrixOrder + 5 + i % row] : 0);
}

TEST_F(GlobalArrays, ScattersAndGathers) {
  Matrix<double> matrix(C_DBL);
  std::vector<int> subscripts;
  std::vector<double> values;
  for (int i = my_rank(); i < kMatrixOrder * kMatrixOrder; i += world_size()) {
    const int cell = i * 35 % (kMatrixOrder * kMatrixOrder);
    subscripts.insert(subscripts.end(), {cell / kMatrixOrder, cell % kMatrixOrder});
    values.push_back(cell);
  }
  const int count = static_cast<int>(values.size());
  NGA_Scatter_flat(matrix, values.data(), subscripts.data(), count);
  double scale = 2;
  NGA_Scatter_acc_flat(matrix, values.data(), subscripts.data(), count, &scale);
  std::vector<double> gathered(count);
  NGA_Gather_flat(matrix, gathered.data(), subscripts.data(), count);
  for (int i = 0; i < count; ++i) EXPECT_EQ(gathered[i], 3 * values[i]);
  GA_Sync();
  const std::vector<double> all = matrix.get();
  for (int cell = 0; cell < kMatrixOrder * kMatrixOrder; ++cell) EXPECT_EQ(all[cell], 3 * cell);
}

TEST_F(GlobalArrays, ReadAndIncrementReturnsEachValueOnce) {
  constexpr int kTasks = 200;
  const Matrix<long> counters(C_LONG);
  Index cell{kMatrixOrder - 1, kMatrixOrder - 1};
  std::vector<int> taken(kTasks);
  for (long task = 0; (task = NGA_Read_inc(counters, cell.data(), 1)) < kTasks;) ++taken[task];
  GA_Igop(taken.data(), kTasks, to_mutable_string("+"));
  EXPECT_EQ(taken, std::vector(kTasks, 1));
}

TEST_F(GlobalArrays, LocksProvideMutualExclusion) {
  constexpr int kRounds = 10;
  Matrix<int> matrix(C_INT);
  EXPECT_NE(GA_Create_mutexes(1), 0);
  for (int round = 0; round < kRounds; ++round) {
    GA_Lock(0);
    std::vector<int> values = matrix.get();
    for (int& value : values) ++value;
    matrix.put(values);
    GA_Unlock(0);
  }
  GA_Destroy_mutexes();
  EXPECT_EQ(matrix.get(), std::vector(kMatrixOrder * kMatrixOrder, kRounds * world_size()));
}

TEST_F(GlobalArrays, ProcessGroupsAreIndependent) {
  std::vector<int> members;
  for (int rank = my_rank() % 2; rank < world_size(); rank += 2) members.push_back(rank);
  const int size = static_cast<int>(members.size());
  const int group = GA_Pgroup_create(members.data(), size);
  int mpi_size = 0;
  MPI_Comm_size(GA_MPI_Comm_pgroup(group), &mpi_size);
  EXPECT_EQ(mpi_size, size);

  GA_Pgroup_set_default(group);
  {
    Matrix<double> matrix(C_DBL);
    matrix.add(std::vector<double>(kMatrixOrder * kMatrixOrder, my_rank()), 1);
    const int sum = std::accumulate(members.begin(), members.end(), 0);
    EXPECT_EQ(GA_Ddot(matrix, matrix), kMatrixOrder * kMatrixOrder * sum * sum);
    int last = my_rank();
    GA_Brdcst(&last, sizeof last, size - 1);
    EXPECT_EQ(last, members.back());
  }
  GA_Pgroup_set_default(GA_Pgroup_get_world());
  GA_Pgroup_destroy(group);
}

TEST_F(GlobalArrays, GhostCellsWrapAround) {
  constexpr int kWidth = 2;
  Matrix<int> matrix(C_INT, GA_Pgroup_get_world(), kWidth);
  std::vector<int> values(kMatrixOrder * kMatrixOrder);
  std::iota(values.begin(), values.end(), 0);
  fill_matrix(matrix, values);
  GA_Update_ghosts(matrix);

  Index first{};
  Index last{};
  Index dims{};
  int row = 0;
  int* cells = nullptr;
  NGA_Distribution(matrix, my_rank(), first.data(), last.data());
  NGA_Access_ghosts(matrix, dims.data(), &cells, &row);
  const auto wrap = [](int index) { return (index - kWidth + kMatrixOrder) % kMatrixOrder; };
  for (int i = 0; i < dims[0]; ++i) {
    for (int j = 0; j < dims[1]; ++j)
      EXPECT_EQ(cells[i * row + j], wrap(first[0] + i) * kMatrixOrder + wrap(first[1] + j));
  }
  NGA_Release_ghosts(matrix);
}

TEST_F(GlobalArrays, MultipliesMatrices) {
  Matrix<double> a(C_DBL);
  Matrix<double> b(C_DBL);
  Matrix<double> product(C_DBL);
  const std::vector<double> left = make_pattern<double>(1);
  const std::vector<double> right = make_pattern<double>(2);
  fill_matrix(a, left);
  fill_matrix(b, right);
  GA_Dgemm('N', 'N', kMatrixOrder, kMatrixOrder, kMatrixOrder, 2, a, b, 0, product);

  std::vector<double> expected(kMatrixOrder * kMatrixOrder);
  for (int cell = 0; cell < kMatrixOrder * kMatrixOrder; ++cell) {
    for (int k = 0; k < kMatrixOrder; ++k)
      expected[cell] +=
          2 * left[cell / kMatrixOrder * kMatrixOrder + k] * right[k * kMatrixOrder + cell % kMatrixOrder];
  }
  EXPECT_EQ(product.get(), expected);
  double maximum = 0;
  Index cell{};
  NGA_Select_elem(product, to_mutable_string("max"), &maximum, cell.data());
  EXPECT_EQ(maximum, *std::max_element(expected.begin(), expected.end()));
  EXPECT_EQ(maximum, expected[cell[0] * kMatrixOrder + cell[1]]);
}

TEST_F(GlobalArrays, MergesOneMirrorFromEachNode) {
  Matrix<int> mirrored(C_INT, GA_Pgroup_get_mirror());
  mirrored.add(std::vector(kMatrixOrder * kMatrixOrder, 1), 1);
  GA_Merge_mirrored(mirrored);
  EXPECT_EQ(mirrored.get(), std::vector(kMatrixOrder * kMatrixOrder, world_size()));
}

}  // namespace
}  // namespace fletch::armci
