#include "hook_mallinfo.h"

#include "guard_chunks.h"
#include "guard_pages.h"
#include "guard_slabs.h"
#include "libc_rebind.h"

/* By default, libc gives a block of this size a mapping of its own. */
enum { MAPPED_BYTES = 128 << 10 };

/* struct mallinfo2 has these fields as size_t, and struct mallinfo as int. Old headers lack the first. */
enum { ARENA, MAPPED_BLOCKS = 3, MAPPED, IN_USE = 7, UNUSED, FIELDS = 10 };
struct wide {
    size_t fields[FIELDS];
};
struct narrow {
    unsigned fields[FIELDS];
};

static struct wide (*real_mallinfo2)(void);
static struct narrow (*real_mallinfo)(void);
static int (*real_malloc_trim)(size_t);

static void count_paged(struct mt_guarded_block block, const void *figures) {
    size_t *fields = ((struct wide *)figures)->fields;
    if (block.size >= MAPPED_BYTES) {
        fields[MAPPED_BLOCKS]++;
        fields[MAPPED] += block.size;
    } else {
        fields[ARENA] += block.size;
        fields[IN_USE] += block.size;
    }
}

static struct wide corrected(struct wide figures) {
    size_t quarantined = mt_quarantined_bytes(), slabs, live_in_slabs;
    mt_measure_slabs(&slabs, &live_in_slabs);
    figures.fields[ARENA] += slabs;
    figures.fields[IN_USE] += live_in_slabs - quarantined;
    figures.fields[UNUSED] += slabs - live_in_slabs + quarantined;
    mt_visit_paged_blocks(count_paged, &figures);
    return figures;
}

static struct wide hooked_mallinfo2(void) {
    return corrected(real_mallinfo2());
}

static struct narrow hooked_mallinfo(void) {
    struct narrow figures = real_mallinfo();
    struct wide corrections = corrected((struct wide){{0}});
    for (size_t i = 0; i < FIELDS; i++)
        figures.fields[i] += (unsigned)corrections.fields[i];
    return figures;
}

static int hooked_malloc_trim(size_t padding) {
    return mt_discard_freed_pages() | real_malloc_trim(padding);
}

void mt_hook_mallinfo(void) {
    const struct mt_rebinding list[] = {
        {"mallinfo", hooked_mallinfo}, {"mallinfo2", hooked_mallinfo2}, {"malloc_trim", hooked_malloc_trim}};
    real_malloc_trim = mt_function_in(mt_libc, "malloc_trim");
    real_mallinfo = mt_function_in(mt_libc, "mallinfo");
    real_mallinfo2 = mt_function_in(mt_libc, "mallinfo2");
    mt_rebind_references(mt_libc, list, mt_count(list));
    mt_rebind_definitions(mt_libc, list, mt_count(list));
}
