#include <string.h>
#include <sys/mman.h>

#include "hook_client.h"
#include "libc_environment.h"
#include "libc_next.h"
#include "record_event.h"
#include "unwind_cfi.h"

static bool honours_requests(void) {
    return mt_state.config.checks & MT_CHECK_REQUESTS && !mt_bypass;
}

/* Constants may share a segment with code, and one of them may have the bytes of a request. */
static bool is_code(const struct link_map *module, const uint8_t *segment_start, const uint8_t *request) {
    struct mt_segments segments = mt_segments_of(module);
    struct mt_row row;
    for (const ElfW(Phdr) *index = segments.headers; index < segments.headers + segments.count; index++)
        if (index->p_type == PT_GNU_EH_FRAME &&
            mt_find_row(mt_range_of(module), (const uint8_t *)(module->l_addr + index->p_vaddr), (uintptr_t)request,
                        &row) != MT_ROW_MISSING)
            return true;
    return mt_prepares_request(segment_start, request);
}

/* Returns false if the code may not be changed. It stays executable while it is writable. A policy that forbids this
 * would also forbid making it executable again, so it is better to fail at once. */
static bool redirect_segment(const struct link_map *module, const ElfW(Phdr) * segment) {
    uint8_t *start = (uint8_t *)(module->l_addr + segment->p_vaddr), *end = start + segment->p_filesz;
    uintptr_t page = mt_page_start((uintptr_t)start), length = (uintptr_t)end - page;
    bool is_writable = segment->p_flags & PF_W;
    for (uint8_t *request = mt_find_request(start, end); request; request = mt_find_request(request + 1, end)) {
        if (!is_code(module, start, request))
            continue;
        if (!is_writable && mt_syscall(SYS_mprotect, page, length, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
            return false;
        is_writable = true;
        mt_redirect_request(request, mt_serve_request);
    }
    if (is_writable && !(segment->p_flags & PF_W))
        mt_syscall(SYS_mprotect, page, length, PROT_READ | PROT_EXEC);
    return true;
}

static void report_refusal(const struct link_map *module) {
    _Static_assert(MT_CLIENT_NOT_REDIRECTED == 0, "an event with a path has no other value");
    mt_send_path_event(MT_EVENT_CLIENT_REQUEST, module->l_name);
}

/* The modules that every process has are known to make no requests, so they are not searched. */
void mt_redirect_requests(const struct link_map *module) {
    if (!honours_requests() || module == mt_libc || module == mt_loader() || module == mt_this_library())
        return;
    struct mt_segments segments = mt_segments_of(module);
    for (const ElfW(Phdr) *segment = segments.headers; segment < segments.headers + segments.count; segment++)
        if (segment->p_type == PT_LOAD && (segment->p_flags | PF_W) == (PF_R | PF_W | PF_X) &&
            !redirect_segment(module, segment))
            report_refusal(module);
}

/* This library's constructor runs after those of the others, which may make a request before any hook has started it.
 * And mt_is_loading misses a module whose symbols have no versions. */
void mt_prepare_constructors(uintptr_t address) {
    static bool has_looked;
    if (mt_load(&mt_state.phase) == MT_UNSTARTED && !mt_swap(&has_looked, true)) {
        const char *run = mt_getenv("MEMTRACK_RUN");
        if (run && strstr(run, MT_CLIENT_SOCKET_ENDING))
            mt_ensure_started();
    }
    struct mt_module module;
    if (honours_requests() && mt_find_module(address, &module) && !mt_tables_of(module.map).versions)
        mt_redirect_requests(module.map);
}
