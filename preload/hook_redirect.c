/* Other ways into the allocator than the symbols that this library exports.
 *
 * A plugin opened with RTLD_DEEPBIND binds to libc's functions, and so does a lookup in libc's handle. jemalloc's own
 * functions cannot be exported from here, because programs test for them through weak references. So in both cases
 * the allocator's own symbol table is pointed at the hooks. */
#include "hook_clear.h"
#include "record_alloc.h"

/* The exported names may resolve to an executable's PLT entries, which would lead back here for ever. */
static void *hook_for(const char *name) {
    return mt_symbol_in(mt_this_library(), name);
}

static void capture_glibc(void) {
    static const char *const names[][2] = {
        {"malloc", "__libc_malloc"},   {"free", "__libc_free"},         {"calloc", "__libc_calloc"},
        {"realloc", "__libc_realloc"}, {"memalign", "__libc_memalign"}, {"valloc", "__libc_valloc"},
        {"pvalloc", "__libc_pvalloc"}, {"aligned_alloc", NULL},         {"posix_memalign", NULL},
    };
    struct mt_redirection list[2 * mt_count(names)];
    size_t count = 0;
    for (size_t i = 0; i < mt_count(names); i++) {
        void *hook = hook_for(names[i][0]);
        for (size_t alias = 0; alias < 2 && names[i][alias]; alias++)
            list[count++] = (struct mt_redirection){names[i][alias], hook};
    }
    mt_redirect_definitions(mt_libc, list, count);
}

static struct {
    void *(*mallocx)(size_t, int);
    void *(*rallocx)(void *, size_t, int);
    size_t (*xallocx)(void *, size_t, size_t, int);
    void (*dallocx)(void *, int);
    void (*sdallocx)(void *, size_t, int);
} jemalloc;

enum { MALLOCX_ZERO = 0x40 };

static int cleared(int flags) {
    return mt_state.sampled ? flags : flags | MALLOCX_ZERO;
}

static void *hook_mallocx(size_t size, int flags) {
    struct mt_thread_writer *writer = mt_skips(size) ? NULL : mt_enter(MT_THIS_FRAME);
    if (!writer)
        return jemalloc.mallocx(size, flags);
    struct mt_draft draft = mt_begin_allocation(writer, size, MT_THIS_FRAME);
    void *block = jemalloc.mallocx(size, cleared(flags));
    mt_end_allocation(writer, draft, block, size, MT_FUNCTION_MALLOCX);
    mt_leave(writer);
    return block;
}

static void *hook_rallocx(void *old, size_t size, int flags) {
    struct mt_thread_writer *writer = mt_enter(MT_THIS_FRAME);
    if (!writer)
        return jemalloc.rallocx(old, size, flags);
    bool released = mt_record_release(writer, old, MT_RECORD_REALLOC_FREE, MT_THIS_FRAME);
    struct mt_draft draft = mt_begin_allocation(writer, size, MT_THIS_FRAME);
    void *block = jemalloc.rallocx(old, size, cleared(flags));
    mt_end_allocation(writer, draft, block, size, MT_FUNCTION_RALLOCX);
    if (!block && released)
        mt_settle_realloc(writer, old, true);
    mt_leave(writer);
    return block;
}

static size_t hook_xallocx(void *block, size_t size, size_t extra, int flags) {
    struct mt_thread_writer *writer = mt_enter(MT_THIS_FRAME);
    if (!writer)
        return jemalloc.xallocx(block, size, extra, flags);
    size_t before = mt_next.malloc_usable_size(block), after = jemalloc.xallocx(block, size, extra, cleared(flags));
    if (after != before) {
        mt_record_release(writer, block, MT_RECORD_FREE, MT_THIS_FRAME);
        mt_end_allocation(writer, mt_begin_allocation(writer, after, MT_THIS_FRAME), block, after, MT_FUNCTION_RALLOCX);
    }
    mt_leave(writer);
    return after;
}

/* A size of 0 stands for dallocx. */
static void hook_sdallocx(void *block, size_t size, int flags) {
    struct mt_thread_writer *writer = mt_state.sampled && !mt_is_sampled(block) ? NULL : mt_enter(MT_THIS_FRAME);
    if (writer)
        mt_record_release(writer, block, MT_RECORD_FREE, MT_THIS_FRAME);
    if (size)
        jemalloc.sdallocx(block, size, flags);
    else
        jemalloc.dallocx(block, flags);
    if (writer)
        mt_leave(writer);
}

static void hook_dallocx(void *block, int flags) {
    hook_sdallocx(block, 0, flags);
}

static void capture_jemalloc(void) {
    const struct link_map *module = mt_next.module;
    jemalloc.mallocx = mt_symbol_in(module, "mallocx");
    jemalloc.rallocx = mt_symbol_in(module, "rallocx");
    jemalloc.xallocx = mt_symbol_in(module, "xallocx");
    jemalloc.dallocx = mt_symbol_in(module, "dallocx");
    jemalloc.sdallocx = mt_symbol_in(module, "sdallocx");
    if (!jemalloc.mallocx || !jemalloc.rallocx || !jemalloc.xallocx || !jemalloc.dallocx || !jemalloc.sdallocx)
        return;
    const struct mt_redirection list[] = {
        {"mallocx", hook_mallocx}, {"rallocx", hook_rallocx},   {"xallocx", hook_xallocx},
        {"dallocx", hook_dallocx}, {"sdallocx", hook_sdallocx},
    };
    mt_redirect_references(module, list, mt_count(list));
    mt_redirect_definitions(module, list, mt_count(list));
}

static bool is_called_privately(const char *marker, const char *prefix) {
    return mt_symbol_in(mt_next.module, marker) && mt_is_imported(mt_next.module, prefix);
}

void mt_redirect_allocator(void) {
    /* Under any other allocator libc's table stays: a wrapper may find the real malloc there. */
    if (mt_next.is_libc) {
        capture_glibc();
        return;
    }
    capture_jemalloc();
    if (is_called_privately("mi_malloc", "mi_") || is_called_privately("tc_malloc", "tc_"))
        mt_raise_flag(MT_FLAG_PRIVATE_ALLOCATOR_CALLS);
}
