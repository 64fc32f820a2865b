#include "test/support/checks.hpp"

namespace fletch::test {

bool expect_code(dart_ret_t expected, dart_ret_t actual, const char* call, const char* file, int line) {
  if (actual != expected) {
    ADD_FAILURE_AT(file, line) << call << "\n  returned: " << dartx_strerror(actual)
                               << "\n  expected: " << dartx_strerror(expected)
                               << "\n  last error: " << dartx_last_error();
  }
  return actual == expected;
}

}  // namespace fletch::test
