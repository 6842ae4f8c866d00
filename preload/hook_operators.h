/* C++'s replaceable operators new and delete. The standard defines most of them in terms of the others. So if the
 * program replaces any one, ours must forward to the C++ runtime's, whose calls to malloc the hooks still see. */
#pragma once

#include "libc_modules.h"

/* X(mangled name, function, alignment, parameters, arguments). A nothrow_t reference is a pointer. */
#define MT_NEW_OPERATORS(X)                                                                                            \
    X(_Znwm, MT_FUNCTION_NEW, 0, (size_t size), (size))                                                                \
    X(_Znam, MT_FUNCTION_NEW_ARRAY, 0, (size_t size), (size))                                                          \
    X(_ZnwmRKSt9nothrow_t, MT_FUNCTION_NEW_NOTHROW, 0, (size_t size, void *tag), (size, tag))                          \
    X(_ZnamRKSt9nothrow_t, MT_FUNCTION_NEW_ARRAY_NOTHROW, 0, (size_t size, void *tag), (size, tag))                    \
    X(_ZnwmSt11align_val_t, MT_FUNCTION_NEW_ALIGNED, align, (size_t size, size_t align), (size, align))                \
    X(_ZnamSt11align_val_t, MT_FUNCTION_NEW_ARRAY_ALIGNED, align, (size_t size, size_t align), (size, align))          \
    X(_ZnwmSt11align_val_tRKSt9nothrow_t, MT_FUNCTION_NEW_ALIGNED_NOTHROW, align,                                      \
      (size_t size, size_t align, void *tag), (size, align, tag))                                                      \
    X(_ZnamSt11align_val_tRKSt9nothrow_t, MT_FUNCTION_NEW_ARRAY_ALIGNED_NOTHROW, align,                                \
      (size_t size, size_t align, void *tag), (size, align, tag))

/* X(mangled name, releaser, family, what the release word says of the size, parameters, arguments). */
#define MT_DELETE_OPERATORS(X)                                                                                         \
    X(_ZdlPv, DELETE, NEW, 0, (void *block), (block))                                                                  \
    X(_ZdaPv, DELETE_ARRAY, NEW_ARRAY, 0, (void *block), (block))                                                      \
    X(_ZdlPvm, DELETE_SIZED, NEW, mt_sized(size), (void *block, size_t size), (block, size))                           \
    X(_ZdaPvm, DELETE_ARRAY_SIZED, NEW_ARRAY, mt_sized(size), (void *block, size_t size), (block, size))               \
    X(_ZdlPvRKSt9nothrow_t, DELETE_NOTHROW, NEW, 0, (void *block, void *tag), (block, tag))                            \
    X(_ZdaPvRKSt9nothrow_t, DELETE_ARRAY_NOTHROW, NEW_ARRAY, 0, (void *block, void *tag), (block, tag))                \
    X(_ZdlPvSt11align_val_t, DELETE_ALIGNED, NEW, 0, (void *block, size_t align), (block, align))                      \
    X(_ZdaPvSt11align_val_t, DELETE_ARRAY_ALIGNED, NEW_ARRAY, 0, (void *block, size_t align), (block, align))          \
    X(_ZdlPvmSt11align_val_t, DELETE_SIZED_ALIGNED, NEW, mt_sized(size), (void *block, size_t size, size_t align),     \
      (block, size, align))                                                                                            \
    X(_ZdaPvmSt11align_val_t, DELETE_ARRAY_SIZED_ALIGNED, NEW_ARRAY, mt_sized(size),                                   \
      (void *block, size_t size, size_t align), (block, size, align))                                                  \
    X(_ZdlPvSt11align_val_tRKSt9nothrow_t, DELETE_ALIGNED_NOTHROW, NEW, 0, (void *block, size_t align, void *tag),     \
      (block, align, tag))                                                                                             \
    X(_ZdaPvSt11align_val_tRKSt9nothrow_t, DELETE_ARRAY_ALIGNED_NOTHROW, NEW_ARRAY, 0,                                 \
      (void *block, size_t align, void *tag), (block, align, tag))

#define MT_OPERATOR_INDEX(name, ...) MT_OPERATOR##name,
enum mt_operator { MT_NEW_OPERATORS(MT_OPERATOR_INDEX) MT_DELETE_OPERATORS(MT_OPERATOR_INDEX) MT_OPERATORS };

/* Set once the modules have been searched, if none of them replaces an operator. */
MT_EXTERN bool mt_no_operator_is_replaced;

void *mt_find_forwarding(enum mt_operator which);

/* Returns the operator to forward a call to, or NULL if the hook may call the allocator itself. */
MT_INLINE void *mt_forwarding(enum mt_operator which) {
    return mt_likely(mt_no_operator_is_replaced) ? NULL : mt_find_forwarding(which);
}

/* Call this for each module that is opened, before it is relocated. If it has operators of its own that it would use
 * without this library, then ours are hidden from it and from all later modules. */
void mt_yield_operators(const struct link_map *module);

/* Passes a request that the allocator refused to the next operator new, which may throw. The search for that starts at
 * `runtime`, unless that is NULL. */
void *mt_call_runtime_new(struct link_map *runtime, size_t size, size_t alignment, enum mt_function function);
