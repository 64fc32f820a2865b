#pragma once

#include <dash/dart/if/dart_types.h>

#include <bit>
#include <cstddef>
#include <vector>

#include "dart-armci/src/layout.hpp"

namespace fletch::armci {

/// The element type and scale factor of an accumulate, mapped to the real types that the runtime supports.
class Scaling {
 public:
  /// `type` is an ARMCI_ACC_ constant.
  Scaling(int type, const void* factor);

  [[nodiscard]] dart_datatype_t real_type() const { return real_type_; }
  [[nodiscard]] size_t real_bytes() const { return real_bytes_; }
  [[nodiscard]] size_t count_reals(size_t bytes) const { return bytes >> std::countr_zero(real_bytes_); }
  /// Throws unless `bytes` is a multiple of the element size.
  void require_whole_elements(size_t bytes) const;

  [[nodiscard]] bool is_identity() const { return is_one_ && !has_imaginary_part_; }
  /// Whether the factor has an imaginary part, so that the source must go through `multiply`.
  [[nodiscard]] bool has_imaginary_part() const { return has_imaginary_part_; }
  /// The factor that the runtime applies to each real number; null for 1.
  [[nodiscard]] const void* get_real_factor() const { return is_one_ || has_imaginary_part_ ? nullptr : factor_; }
  /// The complex products of the factor and the plane's source blocks, packed.
  [[nodiscard]] std::vector<std::byte> multiply(const Plane& plane, const std::byte* src) const;

 private:
  template <typename Real>
  void set_element_type(dart_datatype_t real_type, size_t reals_per_element);

  const void* factor_;
  dart_datatype_t real_type_ = DART_TYPE_UNDEFINED;
  size_t real_bytes_ = 0;
  size_t element_bytes_ = 0;
  bool is_one_ = false;
  bool has_imaginary_part_ = false;
};

}  // namespace fletch::armci
