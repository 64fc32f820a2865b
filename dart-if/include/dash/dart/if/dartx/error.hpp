#pragma once

#include <dash/dart/if/dartx.h>

#include <cstddef>
#include <stdexcept>
#include <string>

namespace dartx {

class Error : public std::runtime_error {
 public:
  Error(dart_ret_t code, const std::string& message) : std::runtime_error(message), code_(code) {}

  [[nodiscard]] dart_ret_t code() const noexcept { return code_; }

 private:
  dart_ret_t code_;
};

namespace detail {

[[noreturn, gnu::cold, gnu::noinline]] inline void throw_last_error(dart_ret_t code) {
  throw Error(code, *dartx_last_error() != '\0' ? dartx_last_error() : dartx_strerror(code));
}

/// Throws "`call` on unit N: `name`=`actual` `relation` `expected`".
[[noreturn, gnu::cold, gnu::noinline]] inline void throw_size_error(const char* call, const char* name,
                                                                    std::size_t actual, const char* relation,
                                                                    std::size_t expected) {
  dart_global_unit_t unit;
  dart_myid(&unit);
  throw Error(DART_ERR_INVAL, std::string(call) + " on unit " + std::to_string(unit.id) + ": " + name + "=" +
                                  std::to_string(actual) + " " + relation + " " + std::to_string(expected));
}

}  // namespace detail

/// Throws the runtime's message unless a C call succeeded.
inline void check(dart_ret_t code) {
  if (code != DART_OK) [[unlikely]] {
    detail::throw_last_error(code);
  }
}

}  // namespace dartx
