#pragma once

#include <dash/dart/if/dart_types.h>

#include <format>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>

namespace fletch {

/// The one way to report a failure. The API layer adds the call's name and the unit, and prints it once.
class Error : public std::runtime_error {
 public:
  Error(dart_ret_t code, const std::string& message) : std::runtime_error(message), code_(code) {}
  [[nodiscard]] dart_ret_t code() const noexcept { return code_; }

 private:
  dart_ret_t code_;
};

[[noreturn]] void throw_formatted_error(dart_ret_t code, std::string_view format, std::format_args arguments);

/// Throws an Error. It is out of line, cold and takes values, so that a check costs its caller one untaken branch.
template <typename... Arguments>
[[noreturn, gnu::cold, gnu::noinline]] void fail(dart_ret_t code, std::format_string<Arguments...> format,
                                                 Arguments... arguments) {
  throw_formatted_error(code, format.get(), std::make_format_args(arguments...));
}

/// The calling thread's `errno`.
std::error_code get_system_error();

/// Throws "`message`: `error`", as DART_ERR_NOMEM for ENOMEM and as DART_ERR_OTHER otherwise.
[[noreturn]] void fail_with_system_error(std::error_code error, std::string_view message);

/// The same for the current `errno`.
[[noreturn]] inline void fail_with_errno(std::string_view message) {
  fail_with_system_error(get_system_error(), message);
}

/// The code and the message for the exception that is being handled, of whatever type.
dart_ret_t get_current_error_code() noexcept;
const char* get_current_error_message() noexcept;

/// `name` is the parameter's name in the public header.
inline void require_pointer(const void* pointer, const char* name) {
  if (pointer == nullptr) fail(DART_ERR_INVAL, "argument '{}' is NULL", name);
}

}  // namespace fletch
