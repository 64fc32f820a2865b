/* The process-wide configuration record. */
#ifndef DART_CONFIG_H
#define DART_CONFIG_H

#include <dash/dart/if/dart_types.h>
#include <dash/dart/if/dart_util.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Local, and usable outside init. Returns a runtime-owned, writable record, which the runtime itself ignores. */
void dart_config(dart_config_t** config) DART_NOTHROW;

#ifdef __cplusplus
}
#endif

#endif
