/* Attributes that the other headers use. */
#ifndef DART_UTIL_H
#define DART_UTIL_H

#ifdef __cplusplus
#define DART_NOTHROW __attribute__((nothrow))
#else
#define DART_NOTHROW
#endif

#define DART_MAYBE_UNUSED __attribute__((unused))
#define DART_INLINE static inline DART_MAYBE_UNUSED

/* Empty markers, kept for source compatibility. */
#define DART_INTERFACE_ON
#define DART_INTERFACE_OFF

#endif
