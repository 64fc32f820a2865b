#include "dart-base/src/util/error.hpp"

#include <cerrno>
#include <system_error>

namespace fletch {

void throw_formatted_error(dart_ret_t code, std::string_view format, std::format_args arguments) {
  throw Error(code, std::vformat(format, arguments));
}

std::error_code get_system_error() { return {errno, std::generic_category()}; }

void fail_with_system_error(std::error_code error, std::string_view message) {
  fail(error == std::errc::not_enough_memory ? DART_ERR_NOMEM : DART_ERR_OTHER, "{}: {}", message, error.message());
}

dart_ret_t get_current_error_code() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return error.code();
  } catch (const std::bad_alloc&) {
    return DART_ERR_NOMEM;
  } catch (...) {
    return DART_ERR_OTHER;
  }
}

const char* get_current_error_message() noexcept {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return "the process is out of memory or address space";
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "an unknown exception";
  }
}

}  // namespace fletch
