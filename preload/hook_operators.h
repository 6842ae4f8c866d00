/* C++'s replaceable operators. The standard defines most of them in terms of the others, so once a program replaces
 * one, ours must step aside for the runtime's, whose calls to malloc are still seen. */
#pragma once

#include "sys.h"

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

/* X(mangled name, parameters, arguments). */
#define MT_DELETE_OPERATORS(X)                                                                                         \
    X(_ZdlPv, (void *block), (block))                                                                                  \
    X(_ZdaPv, (void *block), (block))                                                                                  \
    X(_ZdlPvm, (void *block, size_t size), (block, size))                                                              \
    X(_ZdaPvm, (void *block, size_t size), (block, size))                                                              \
    X(_ZdlPvRKSt9nothrow_t, (void *block, void *tag), (block, tag))                                                    \
    X(_ZdaPvRKSt9nothrow_t, (void *block, void *tag), (block, tag))                                                    \
    X(_ZdlPvSt11align_val_t, (void *block, size_t align), (block, align))                                              \
    X(_ZdaPvSt11align_val_t, (void *block, size_t align), (block, align))                                              \
    X(_ZdlPvmSt11align_val_t, (void *block, size_t size, size_t align), (block, size, align))                          \
    X(_ZdaPvmSt11align_val_t, (void *block, size_t size, size_t align), (block, size, align))                          \
    X(_ZdlPvSt11align_val_tRKSt9nothrow_t, (void *block, size_t align, void *tag), (block, align, tag))                \
    X(_ZdaPvSt11align_val_tRKSt9nothrow_t, (void *block, size_t align, void *tag), (block, align, tag))

#define MT_OPERATOR_INDEX(name, ...) MT_OPERATOR##name,
enum mt_operator { MT_NEW_OPERATORS(MT_OPERATOR_INDEX) MT_DELETE_OPERATORS(MT_OPERATOR_INDEX) MT_OPERATORS };

#pragma GCC visibility push(hidden)

/* Set once it is known that no operator is replaced. */
extern bool mt_no_operator_is_replaced;

void *mt_find_forwarding(enum mt_operator which);

/* Returns the definition to hand a call on to, or NULL if the hook may go straight to the allocator. */
MT_INLINE void *mt_forwarding(enum mt_operator which) {
    return mt_likely(mt_no_operator_is_replaced) ? NULL : mt_find_forwarding(which);
}

/* Has the next operator new deal with a request that the allocator refused. It may throw. */
void *mt_call_runtime_new(size_t size, size_t alignment, enum mt_function function);

#pragma GCC visibility pop
