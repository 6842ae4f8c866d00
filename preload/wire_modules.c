#include "wire_modules.h"

#include <limits.h>
#include <string.h>

#include "libc_next.h"

/* Beyond this many at once, a module is sent again whenever a new address in it is met. */
enum { MAX_ANNOUNCED = 4096 };

/* glibc's struct dl_find_object on x86-64, which headers before 2.35 lack. */
struct found_object {
    unsigned long long flags;
    void *start, *end;
    struct link_map *map;
    void *frame_index;
    unsigned long long reserved[7];
};

static int (*find_object)(void *, struct found_object *);

static struct announced {
    const struct link_map *map;
    struct mt_range range;
} announced[MAX_ANNOUNCED];
static uint32_t announced_end;

void mt_prepare_modules(void) {
    find_object = mt_find_symbol(mt_libc, "_dl_find_object").address;
}

/* For glibc before 2.35. Another thread may be unlinking a module, so each step is probed before it is taken. */
static bool search_link_maps(uintptr_t address, struct mt_module *module) {
    const struct link_map *nearest = NULL;
    int steps = 0;
    for (const struct link_map *map = mt_executable(); map && steps++ < USHRT_MAX; map = map->l_next) {
        if (!mt_readable((uintptr_t)&map->l_next))
            break;
        if (map->l_addr <= address && (!nearest || map->l_addr > nearest->l_addr))
            nearest = map;
    }
    if (!nearest)
        return false;
    *module = (struct mt_module){nearest, mt_range_of(nearest), NULL};
    struct mt_segments segments = mt_segments_of(nearest);
    for (size_t i = 0; i < segments.count; i++)
        if (segments.headers[i].p_type == PT_GNU_EH_FRAME)
            module->frame_index = (const uint8_t *)(nearest->l_addr + segments.headers[i].p_vaddr);
    return mt_within(module->range, address);
}

bool mt_find_module(uintptr_t address, struct mt_module *module) {
    struct found_object found;
    if (!find_object)
        return search_link_maps(address, module);
    if (find_object((void *)address, &found) != 0)
        return false;
    *module = (struct mt_module){found.map, {(uintptr_t)found.start, (uintptr_t)found.end}, found.frame_index};
    return true;
}

static const void *find_build_id(const struct link_map *map, size_t *length) {
    struct mt_segments segments = mt_segments_of(map);
    for (size_t i = 0; i < segments.count; i++) {
        const ElfW(Phdr) *segment = &segments.headers[i];
        uintptr_t at = map->l_addr + segment->p_vaddr, end = at + segment->p_memsz;
        if (segment->p_type != PT_NOTE || !mt_readable(at) || !mt_readable(end - 1))
            continue;
        uintptr_t alignment = segment->p_align == 8 ? 8 : 4;
        while (at + sizeof(ElfW(Nhdr)) <= end) {
            const ElfW(Nhdr) *note = (const void *)at;
            uintptr_t description = mt_round_up(at + sizeof *note + note->n_namesz, alignment);
            at = mt_round_up(description + note->n_descsz, alignment);
            if (at <= end && note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 &&
                memcmp(note + 1, "GNU", 4) == 0 && note->n_descsz <= MT_MAX_BUILD_ID_BYTES) {
                *length = note->n_descsz;
                return (const void *)description;
            }
        }
    }
    *length = 0;
    return NULL;
}

/* Lays out a name as text, after the working directory if it is relative. The executable's module has an empty one. */
static uint64_t *put_path(uint64_t *place, const char *name) {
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
    long length = name ? 0 : mt_syscall(SYS_readlink, "/proc/self/exe", record + 3, MT_MAX_TEXT_BYTES);
    if (length < 0)
        return false;
    uint64_t *end = name ? put_path(record + 2, name) : mt_put_text(record + 2, record + 3, (size_t)length);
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
    const void *id = find_build_id(module->map, &id_length);
    record[2] = module->range.end;
    record[3] = module->map->l_addr;
    uint64_t *end = put_path(mt_put_text(record + 4, id, id_length), module->map->l_name);
    mt_publish(ring, record, MT_RECORD_MODULE, (size_t)(end - record), module->range.start);
    remember(module);
    /* The collector opens the file now, before the program can delete or replace it. */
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
