/* The allocator and the sanitizers' interface, as libmemtrack.so interposes them. The other interposed functions are in
 * preload/shim_*.c, and the work is done in the layers below. */
#include <malloc.h>
#include <stdlib.h>

#include "preload/guard.h"
#include "preload/hook_alloc.h"
#include "preload/hook_api.h"
#include "preload/hook_modules.h"
#include "preload/hook_operators.h"
#include "preload/libc_loads.h"
#include "preload/life_exit.h"
#include "preload/life_request.h"
#include "preload/record_writer.h"

/* ---- The C allocator ---- */

MT_EXPORT void *malloc(size_t size) {
    return mt_skips(size) ? mt_next.malloc(size) : mt_malloc(size);
}

MT_EXPORT void free(void *block) {
    if (mt_skips_free(block, MT_CALLER))
        mt_next.free(block);
    else
        mt_free(block);
}

MT_INLINE void *allocate_zeroed(size_t count, size_t size) {
    return mt_skips(count * size) ? mt_next.calloc(count, size) : mt_calloc(count, size);
}

/* This is apart from calloc, so that calloc needs no frame. */
static __attribute__((noinline)) void *calloc_for_loader(size_t count, size_t size) {
    mt_hook_new_modules();
    return allocate_zeroed(count, size);
}

MT_EXPORT void *calloc(size_t count, size_t size) {
    return mt_unlikely(mt_is_loading(size, MT_CALLER)) ? calloc_for_loader(count, size) : allocate_zeroed(count, size);
}

MT_INLINE void *resize(void *block, size_t size, enum mt_function function) {
    return !*mt_filter_cell(block) && mt_skips(size) ? mt_next.realloc(block, size) : mt_realloc(block, size, function);
}

MT_EXPORT void *realloc(void *block, size_t size) {
    return resize(block, size, MT_FUNCTION_REALLOC);
}

MT_EXPORT void *reallocarray(void *block, size_t count, size_t size) {
    mt_ensure_started();
    if (mt_unlikely(mt_bypass))
        return MT_NEXT(reallocarray)(block, count, size);
    if (size && count > SIZE_MAX / size) {
        errno = ENOMEM;
        return NULL;
    }
    return resize(block, count * size, MT_FUNCTION_REALLOCARRAY);
}

MT_EXPORT int posix_memalign(void **result, size_t alignment, size_t size) {
    return mt_skips(size) ? mt_next.posix_memalign(result, alignment, size)
                          : mt_posix_memalign(result, alignment, size);
}

MT_EXPORT void *aligned_alloc(size_t alignment, size_t size) {
    return mt_skips(size) ? mt_next.aligned_alloc(alignment, size)
                          : mt_memalign(alignment, size, MT_FUNCTION_ALIGNED_ALLOC);
}

MT_EXPORT void *memalign(size_t alignment, size_t size) {
    return mt_skips(size) ? mt_next.memalign(alignment, size) : mt_memalign(alignment, size, MT_FUNCTION_MEMALIGN);
}

MT_EXPORT void *valloc(size_t size) {
    return mt_memalign(mt_page_size(), size, MT_FUNCTION_VALLOC);
}

MT_EXPORT void *pvalloc(size_t size) {
    return mt_memalign(mt_page_size(), size, MT_FUNCTION_PVALLOC);
}

MT_EXPORT size_t malloc_usable_size(void *block) {
    static bool noted;
    if (mt_unlikely(!noted)) {
        if (mt_is_tracking() && (!mt_has_guards || mt_state.sampled))
            mt_raise_flag(MT_FLAG_USES_SLOP);
        noted = true;
    }
    return mt_next.malloc_usable_size(block);
}

/* ---- C++ ---- */

#define DEFINE_NEW(name, function, alignment, parameters, arguments)                                                   \
    MT_EXPORT void *name parameters {                                                                                  \
        void *(*next)parameters = mt_forwarding(MT_OPERATOR##name);                                                    \
        return mt_unlikely(next) ? next arguments : mt_new(size, alignment, function);                                 \
    }
MT_NEW_OPERATORS(DEFINE_NEW)

#define DEFINE_DELETE(name, releaser, family, sized, parameters, arguments)                                            \
    MT_EXPORT void name parameters {                                                                                   \
        void(*next) parameters = mt_forwarding(MT_OPERATOR##name);                                                     \
        if (mt_unlikely(next))                                                                                         \
            next arguments;                                                                                            \
        else if (mt_skips_free(block, MT_CALLER))                                                                      \
            mt_next.free(block);                                                                                       \
        else                                                                                                           \
            mt_delete(block, mt_release_word(MT_RELEASER_##releaser, MT_FAMILY_##family) | (sized));                   \
    }
MT_DELETE_OPERATORS(DEFINE_DELETE)

/* ---- Sanitizers ---- */

/* Without this, AddressSanitizer ends the program because its runtime is not the first library. */
MT_EXPORT const char *__asan_default_options(void) {
    return "verify_asan_link_order=0";
}

/* LeakSanitizer's interface is for code that already calls it through weak references. If the program has the real one,
 * each call is forwarded to that. */
#define OR_SANITIZER(name, arguments)                                                                                  \
    mt_ensure_started();                                                                                               \
    if (mt_bypass == MT_FLAG_SANITIZER && MT_NEXT(name))                                                               \
        return MT_NEXT(name) arguments;

MT_EXPORT void __lsan_disable(void) {
    OR_SANITIZER(__lsan_disable, ())
    mt_thread.disabled++;
}

MT_EXPORT void __lsan_enable(void) {
    OR_SANITIZER(__lsan_enable, ())
    mt_thread.disabled -= mt_thread.disabled > 0;
}

MT_EXPORT void __lsan_ignore_object(const void *inside) {
    OR_SANITIZER(__lsan_ignore_object, (inside))
    mt_ignore_block(inside);
}

MT_EXPORT void __lsan_register_root_region(const void *start, size_t bytes) {
    OR_SANITIZER(__lsan_register_root_region, (start, bytes))
    mt_send_words(MT_RECORD_ROOT_REGION, (uintptr_t)start, (uintptr_t)start + bytes, true);
}

MT_EXPORT void __lsan_unregister_root_region(const void *start, size_t bytes) {
    OR_SANITIZER(__lsan_unregister_root_region, (start, bytes))
    mt_send_words(MT_RECORD_ROOT_REGION, (uintptr_t)start, (uintptr_t)start + bytes, false);
}

MT_EXPORT void __lsan_do_leak_check(void) {
    enum { LEAK_STATUS = 23 };
    OR_SANITIZER(__lsan_do_leak_check, ())
    if (mt_request_check(MT_REQUEST_FINAL_CHECK))
        mt_exit_checked(LEAK_STATUS);
}

MT_EXPORT int __lsan_do_recoverable_leak_check(void) {
    OR_SANITIZER(__lsan_do_recoverable_leak_check, ())
    return mt_request_check(MT_REQUEST_CHECK);
}
