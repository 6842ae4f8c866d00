#include "wire_modules.h"

#include <limits.h>
#include <string.h>

#include "libc_next.h"

/* If more modules than this are loaded at once, the rest are sent again for each new return address in them. */
enum { MAX_ANNOUNCED = 4096 };

static struct announced {
    const struct link_map *map;
    struct mt_range range;
} announced[MAX_ANNOUNCED] MT_LARGE;
static uint32_t announced_end;

/* Stores a file name as text, and puts the working directory before a relative path. The executable's module has an
 * empty name, which stays empty. */
uint64_t *mt_put_path(uint64_t *place, const char *name) {
    char *path = (char *)(place + 1);
    size_t length = 0, name_length = strnlen(name, PATH_MAX - 1);
    if (name[0] != '/' && strchr(name, '/')) {
        long directory = mt_syscall(SYS_getcwd, path, PATH_MAX);
        length = directory > 0 ? (size_t)directory : 0;
        if (length)
            path[length - 1] = '/';
    }
    memcpy(path + length, name, name_length);
    return mt_put_text(place, path, length + name_length);
}

bool mt_write_path(struct mt_ring_writer *ring, enum mt_record type, uint64_t value, const char *name) {
    uint64_t *record = mt_reserve(ring, 2 + mt_text_words(MT_MAX_TEXT_BYTES));
    if (!record)
        return false;
    long length = name ? 0 : mt_readlink("/proc/self/exe", record + 3, MT_MAX_TEXT_BYTES);
    if (length < 0)
        return false;
    uint64_t *end = name ? mt_put_path(record + 2, name) : mt_put_text(record + 2, record + 3, (size_t)length);
    mt_publish(ring, record, type, (size_t)(end - record), value);
    return true;
}

static void remember(const struct mt_module *module) {
    for (uint32_t i = 0; i < MAX_ANNOUNCED; i++) {
        const struct link_map *none = NULL;
        if (mt_load(&announced[i].map) || !mt_cas(&announced[i].map, &none, module->map))
            continue;
        announced[i].range = module->range;
        for (uint32_t end = mt_load(&announced_end); end <= i && !mt_cas(&announced_end, &end, i + 1);)
            continue;
        return;
    }
}

bool mt_announce_module(struct mt_ring_writer *ring, const struct mt_module *module) {
    for (uint32_t i = 0, end = mt_load(&announced_end); i < end; i++)
        if (mt_load(&announced[i].map) == module->map)
            return true;
    if (ring->generation != mt_load(&mt_wiped.generation))
        return false;
    uint64_t *record = mt_reserve(ring, 4 + mt_text_words(MT_MAX_BUILD_ID_BYTES) + mt_text_words(MT_MAX_TEXT_BYTES));
    if (!record)
        return false;
    size_t id_length;
    const void *id = mt_find_note(module->map, "GNU", NT_GNU_BUILD_ID, MT_MAX_BUILD_ID_BYTES, &id_length);
    record[2] = module->range.end;
    record[3] = module->map->l_addr;
    uint64_t *end = mt_put_path(mt_put_text(record + 4, id, id_length), module->map->l_name);
    mt_publish(ring, record, MT_RECORD_MODULE, (size_t)(end - record), module->range.start);
    remember(module);
    /* Wake the collector, so that it opens the file before the program can delete or replace it. */
    if (module->map != mt_libc && !mt_within(mt_layout.loader, module->range.start))
        mt_ring_doorbell(mt_state.process);
    return true;
}

struct mt_range mt_forget_module(const void *block) {
    struct mt_range range = {0, 0};
    for (uint32_t i = 0, end = mt_load(&announced_end); i < end; i++)
        if (mt_load(&announced[i].map) == block) {
            range = announced[i].range;
            mt_store(&announced[i].map, NULL);
        }
    return range;
}

void mt_forget_all_modules(void) {
    memset(announced, 0, announced_end * sizeof *announced);
    announced_end = 0;
}
