/* The interposed functions that change the address space. The scan must tell the allocator's memory from the
 * program's. */
#include <signal.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>

#include "hook_alloc.h"
#include "hook_api.h"
#include "hook_cases_frameworks.h"
#include "hook_handles.h"
#include "hook_pools.h"
#include "libc_loads.h"
#include "life_room.h"
#include "record_writer.h"
#include "sys_signal_stack.h"
#include "wire_trap.h"

static void note_mapping(const void *caller, const void *start, size_t bytes, enum mt_mapping change) {
    uintptr_t address = (uintptr_t)start;
    /* Skip a range that the kernel would refuse. MAP_FAILED is the start of one. */
    if (mt_state.sampled || address % mt_page_size() || !mt_fits_record(address | bytes))
        return;
    if (mt_is_in_allocator(caller)) {
        mt_send_words(MT_RECORD_CLAIM, address, address + bytes,
                      change == MT_MAPPING_UNMAPPED ? MT_OWNER_NOBODY : MT_OWNER_ALLOCATOR);
        return;
    }
    if (change == MT_MAPPING_UNMAPPED && mt_state.config.is_rerun)
        mt_trap_unmapping(address, mt_round_up(bytes, mt_page_size()));
    mt_send_mapping(start, bytes, change);
}

MT_EXPORT void *mmap(void *address, size_t bytes, int protection, int flags, int file, off_t offset) {
    mt_ensure_started();
    /* This is how memtrack.h finds the library. */
    if (mt_unlikely(file == MEMTRACK_DESCRIPTOR_ && !bytes))
        return (void *)&mt_calls;
    void *start = MT_NEXT(mmap)(address, bytes, protection, flags, file, offset);
    note_mapping(MT_CALLER, start, bytes, MT_MAPPING_MAPPED);
    /* A program that chooses the address needs no pointer to find the mapping again. */
    if (start != MAP_FAILED && start != address && !mt_is_in_allocator(MT_CALLER))
        mt_note_mapped(MT_THIS_FRAME, start, bytes);
    mt_note_mapper(MT_CALLER, bytes, flags);
    return start;
}

MT_EXPORT void *mmap64(void *, size_t, int, int, int, off64_t) __attribute__((alias("mmap")));

MT_EXPORT int munmap(void *start, size_t bytes) {
    note_mapping(MT_CALLER, start, bytes, MT_MAPPING_UNMAPPED);
    if (!mt_is_in_allocator(MT_CALLER))
        mt_note_unmapping(start, bytes);
    return MT_NEXT(munmap)(start, bytes);
}

MT_EXPORT void *mremap(void *old, size_t old_bytes, size_t bytes, int flags, ...) {
    enum { DONTUNMAP = 4 };
    va_list rest;
    va_start(rest, flags);
    void *wanted = flags & (MREMAP_FIXED | DONTUNMAP) ? va_arg(rest, void *) : NULL;
    va_end(rest);
    mt_ensure_started();
    if (!(flags & DONTUNMAP))
        note_mapping(MT_CALLER, old, old_bytes, MT_MAPPING_UNMAPPED);
    void *start = MT_NEXT(mremap)(old, old_bytes, bytes, flags, wanted);
    if (start == MAP_FAILED)
        note_mapping(MT_CALLER, old, old_bytes, MT_MAPPING_REMAPPED);
    else
        note_mapping(MT_CALLER, start, bytes, MT_MAPPING_REMAPPED);
    if (start != MAP_FAILED && !mt_is_in_allocator(MT_CALLER))
        mt_note_remapped(old, flags & DONTUNMAP ? 0 : old_bytes, start, bytes);
    return start;
}

/* Memory from brk and sbrk counts as the allocator's, unless the program moves the break itself. */
static void note_break(const void *caller, uintptr_t before, uintptr_t after) {
    if (after > before && !mt_is_in_allocator(caller))
        mt_send_words(MT_RECORD_CLAIM, before, after, MT_OWNER_PROGRAM);
    else if (after < before)
        mt_send_words(MT_RECORD_CLAIM, after, before, MT_OWNER_NOBODY);
}

MT_EXPORT void *sbrk(intptr_t change) {
    mt_ensure_started();
    void *before = MT_NEXT(sbrk)(change);
    if (before != (void *)-1)
        note_break(MT_CALLER, (uintptr_t)before, (uintptr_t)before + (uintptr_t)change);
    return before;
}

MT_EXPORT int brk(void *end) {
    mt_ensure_started();
    uintptr_t before = (uintptr_t)mt_syscall(SYS_brk, 0);
    int result = MT_NEXT(brk)(end);
    note_break(MT_CALLER, before, (uintptr_t)mt_syscall(SYS_brk, 0));
    return result;
}

MT_EXPORT int sigaltstack(const stack_t *wanted, stack_t *before) {
    int result = MT_NEXT(sigaltstack)(wanted, before);
    if (result == 0)
        mt_hide_signal_stack(before);
    if (result == 0 && wanted) {
        mt_note_signal_stack(wanted);
        mt_on_signal_stack(wanted, before, (uintptr_t)MT_CALLER);
    }
    return result;
}
