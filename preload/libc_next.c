#include "libc_next.h"

#include <string.h>

#include "libc_streams.h"

struct mt_allocator mt_next;
struct mt_layout mt_layout;
uint32_t mt_bypass;

void *mt_next_function(void **cache, const char *name) {
    void *function = mt_load(cache);
    if (!function) {
        function = mt_find_symbol(mt_this_library()->l_next, name).address;
        mt_store(cache, function);
    }
    return function;
}

static void *find(struct link_map *after, const char *name) {
    struct mt_definition definition = mt_find_symbol(after, name);
    mt_next.is_libc &= definition.module == mt_libc;
    return definition.address;
}

static void find_allocator(struct link_map *after) {
    mt_next.is_libc = true;
    mt_next.free = find(after, "free");
    mt_next.calloc = find(after, "calloc");
    mt_next.realloc = find(after, "realloc");
    mt_next.posix_memalign = find(after, "posix_memalign");
    mt_next.aligned_alloc = find(after, "aligned_alloc");
    mt_next.memalign = find(after, "memalign");
    mt_next.valloc = find(after, "valloc");
    mt_next.pvalloc = find(after, "pvalloc");
    mt_next.malloc_usable_size = find(after, "malloc_usable_size");
    mt_next.malloc = find(after, "malloc");
    mt_next.module = mt_find_symbol(after, "malloc").module;
    mt_next.is_complete = mt_symbol_in(mt_next.module, "calloc") && mt_symbol_in(mt_next.module, "malloc_usable_size");
}

static bool has_sanitizer(void) {
    static const char *const marks[] = {"__asan_init", "__lsan_init", "__msan_init", "__tsan_init"};
    for (size_t i = 0; i < mt_count(marks); i++)
        if (mt_find_symbol(mt_executable(), marks[i]).address)
            return true;
    return false;
}

/* Each of Valgrind's tools preloads this module into the program that it runs. */
static bool has_valgrind(void) {
    for (const struct link_map *module = mt_executable(); module; module = module->l_next)
        if (strstr(module->l_name, "/vgpreload_core-"))
            return true;
    return false;
}

static uint32_t find_bypass(const struct link_map *self) {
    if (mt_under_valgrind)
        return MT_FLAG_VALGRIND;
    if (has_sanitizer())
        return MT_FLAG_SANITIZER;
    if (mt_has_debug_allocator())
        return MT_FLAG_PRELOADED_SECOND;
    struct link_map *first = mt_find_symbol(mt_executable(), "malloc").module;
    return first == self ? 0 : first == mt_executable() ? MT_FLAG_OWN_MALLOC : MT_FLAG_PRELOADED_SECOND;
}

void mt_find_next(void) {
    struct link_map *self = mt_this_library();
    mt_under_valgrind = has_valgrind();
    mt_remember_initial_modules();
    mt_find_libc();
    /* If this library was linked or opened rather than preloaded, it may come after libc in the list. */
    find_allocator(mt_find_symbol(self->l_next, "malloc").address ? self->l_next : mt_libc);

    mt_layout.libc = mt_range_of(mt_libc);
    mt_layout.library = mt_range_of(self);
    mt_layout.allocator = mt_next.module == mt_libc ? mt_layout.libc : mt_range_of(mt_next.module);
    if (mt_loader()) {
        mt_layout.loader = mt_range_of(mt_loader());
        mt_layout.loader_data = mt_loader_data();
    }
    mt_layout.stack_end = (uintptr_t)mt_initial_stack();
    mt_layout.main_thread_pointer = mt_thread_pointer();
    mt_layout.thread_fields = mt_thread_fields;
    mt_layout.caches_mappings = mt_caches_mappings;
    mt_layout.stream_list = (uintptr_t)mt_stream_list();
    mt_layout.executable_bias = mt_executable()->l_addr;
    mt_layout.executable_end = mt_range_of(mt_executable()).end;
    mt_bypass = find_bypass(self);
}
