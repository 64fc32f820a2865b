#include "dart-armci/src/scaling.hpp"

#include <array>
#include <cstring>

#include "dart-armci/src/error.hpp"
#include "dart-base/src/util/assert.hpp"

namespace fletch::armci {
namespace {

template <typename Real>
using Complex = std::array<Real, 2>;

template <typename Real>
void multiply_in_place(const void* factor, std::vector<std::byte>& values) {
  Complex<Real> a;
  std::memcpy(a.data(), factor, sizeof a);
  std::byte* const end = values.data() + values.size();
  for (std::byte* value = values.data(); value != end; value += sizeof a) {
    Complex<Real> b;
    std::memcpy(b.data(), value, sizeof b);
    const Complex<Real> product{a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]};
    std::memcpy(value, product.data(), sizeof product);
  }
}

}  // namespace

template <typename Real>
void Scaling::set_element_type(dart_datatype_t real_type, size_t reals_per_element) {
  real_type_ = real_type;
  real_bytes_ = sizeof(Real);
  element_bytes_ = reals_per_element * sizeof(Real);
  Complex<Real> factor{};
  std::memcpy(factor.data(), factor_, element_bytes_);
  is_one_ = factor[0] == 1;
  has_imaginary_part_ = factor[1] != 0;
}

Scaling::Scaling(int type, const void* factor) : factor_(require_pointer(factor, "scale")) {
  switch (type) {
    case ARMCI_ACC_INT:
      set_element_type<int>(DART_TYPE_INT, 1);
      break;
    case ARMCI_ACC_LNG:
      set_element_type<long>(DART_TYPE_LONG, 1);
      break;
    case ARMCI_ACC_FLT:
      set_element_type<float>(DART_TYPE_FLOAT, 1);
      break;
    case ARMCI_ACC_DBL:
      set_element_type<double>(DART_TYPE_DOUBLE, 1);
      break;
    case ARMCI_ACC_CPL:
      set_element_type<float>(DART_TYPE_FLOAT, 2);
      break;
    case ARMCI_ACC_DCP:
      set_element_type<double>(DART_TYPE_DOUBLE, 2);
      break;
    default:
      fail("type={} is not an ARMCI_Acc_e value", type);
  }
}

void Scaling::require_whole_elements(size_t bytes) const {
  if ((bytes & (element_bytes_ - 1)) != 0)
    fail("block size {} is not a multiple of the element size {}", bytes, element_bytes_);
}

std::vector<std::byte> Scaling::multiply(const Plane& plane, const std::byte* src) const {
  FLETCH_ASSERT(has_imaginary_part_ && plane.block_bytes % element_bytes_ == 0);
  std::vector<std::byte> products(plane.rows.count * plane.block_bytes);
  copy_plane({plane.block_bytes, {plane.rows.count, plane.rows.src_stride, plane.block_bytes}}, src, products.data());
  if (real_type_ == DART_TYPE_FLOAT) {
    multiply_in_place<float>(factor_, products);
  } else {
    multiply_in_place<double>(factor_, products);
  }
  return products;
}

}  // namespace fletch::armci
