#include "hook_pools.h"

#include <string.h>
#include <sys/mman.h>

#include "libc_loads.h"
#include "libc_rebind.h"
#include "record_event.h"

/* No pool or allocator that the collector knows maps less at a time. */
enum { MIN_POOL_BYTES = 256 << 10 };

void mt_note_pool_module(const struct link_map *module) {
    mt_send_path_event(MT_EVENT_POOL_MODULE, module->l_name);
}

void mt_note_mapper(const void *caller, size_t bytes, int flags) {
    static const void *last_caller;
    if (bytes < MIN_POOL_BYTES || (flags & (MAP_ANONYMOUS | MAP_SHARED | MAP_STACK)) != MAP_ANONYMOUS ||
        caller == mt_load(&last_caller) || mt_is_in_allocator(caller))
        return;
    /* A task from a bare clone must not use the writer of the thread whose TLS it shares. */
    struct mt_module module;
    if (!mt_is_on() || mt_gettid() != mt_recorded_tid() || !mt_find_module((uintptr_t)caller, &module))
        return;
    mt_store(&last_caller, caller);
    mt_note_pool_module(module.map);
}

/* Tells whether a constant lies among those of GLib's slice allocator. A GLib that is linked statically has no symbols
 * to go by, so we look for one of its messages. */
static bool is_beside_slices(const char *constant) {
    static const char message[] = "GSlice: MemChecker";
    struct mt_module module;
    if (!mt_find_module((uintptr_t)constant, &module))
        return false;
    struct mt_segments segments = mt_segments_of(module.map);
    for (size_t i = 0; i < segments.count; i++) {
        const ElfW(Phdr) *segment = &segments.headers[i];
        uintptr_t start = module.map->l_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && (uintptr_t)constant - start < segment->p_filesz)
            return memmem((const void *)start, segment->p_filesz, message, sizeof message - 1);
    }
    return false;
}

/* Before 2.76, GLib asks once, as it is loaded. Any later question with the same constant is the program's own. */
const char *mt_slice_flags(const char *name, const char *value) {
    static const char *answered;
    if (!mt_is_tracking() || mt_bypass || (value && mt_state.sampled) || name == mt_load(&answered) ||
        !is_beside_slices(name))
        return value;
    mt_store(&answered, name);
    /* GLib has two flags, and "all" means both. */
    bool debugs = value && (strcasestr(value, "debug") || strcasecmp(value, "all") == 0);
    if (!debugs)
        return "always-malloc";
    mt_raise_flag(MT_FLAG_DEBUGS_SLICES);
    return "always-malloc,debug-blocks";
}

void mt_watch_slices(const struct link_map *module) {
    if (mt_function_in(module, "g_slice_alloc"))
        mt_claim_import(module, "getenv");
}
