#include <dash/dart/if/dart_config.h>
#include <dash/dart/if/dartx.h>

void dart_config(dart_config_t** config_out) {
  static constinit dart_config_t config{.log_enabled = 1};
  if (config_out != nullptr) *config_out = &config;
}

const char* dartx_version() { return FLETCH_VERSION; }

const char* dartx_strerror(dart_ret_t code) {
  switch (code) {
    case DART_OK:
      return "success";
    case DART_PENDING:
      return "not complete yet";
    case DART_ERR_INVAL:
      return "invalid argument";
    case DART_ERR_NOTFOUND:
      return "not found";
    case DART_ERR_NOTINIT:
      return "DART is not initialized";
    case DART_ERR_NOMEM:
      return "out of memory";
    case DART_ERR_OTHER:
      return "operation failed";
  }
  return "unknown return code";
}
