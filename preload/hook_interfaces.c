#include "hook_interfaces.h"

#include <string.h>

#include "hook_operators.h"

#define ALLOCATE(name, arguments, function, traits)                                                                    \
    { name, arguments, MT_ALLOCATES, MT_FUNCTION_##function, traits, "" }
#define RESIZE(name, arguments, function, traits)                                                                      \
    { name, arguments, MT_RESIZES, MT_FUNCTION_##function, traits, "" }
#define FREE(name)                                                                                                     \
    { name, "p", .action = MT_FREES }
#define MEASURE(name)                                                                                                  \
    { name, "", .action = MT_MEASURES }

const struct mt_signature mt_standard_signatures[] = {
    ALLOCATE("malloc", "s", MALLOC, 0),
    ALLOCATE("calloc", "ss", CALLOC, MT_ZEROES),
    ALLOCATE("posix_memalign", "o-s", POSIX_MEMALIGN, 0),
    ALLOCATE("aligned_alloc", "-s", ALIGNED_ALLOC, 0),
    ALLOCATE("memalign", "-s", MEMALIGN, 0),
    ALLOCATE("valloc", "s", VALLOC, 0),
    ALLOCATE("pvalloc", "s", PVALLOC, MT_ROUNDS_TO_PAGES),
    RESIZE("realloc", "ps", REALLOC, MT_FREES_AT_ZERO),
    RESIZE("reallocarray", "pss", REALLOCARRAY, MT_FREES_AT_ZERO),
    FREE("free"),
    FREE("cfree"),
    FREE("vfree"),
    {.name = ""},
};

#define NEW_OPERATOR(name, function, ...) {#name, "s", MT_ALLOCATES, function, 0, ""},
#define DELETE_OPERATOR(name, ...) FREE(#name),

const struct mt_signature mt_common_signatures[] = {
    ALLOCATE("strdup", "", MALLOC, MT_COPIES_STRING),
    ALLOCATE("strndup", "", MALLOC, MT_COPIES_STRING),
    ALLOCATE("_aligned_malloc", "-s", MEMALIGN, 0),
    RESIZE("reallocf", "ps", REALLOC, MT_FREES_ON_FAILURE),
    RESIZE("reallocarr", "oss", REALLOCARRAY, 0),
    {"free_sized", "ps", .action = MT_FREES},
    {"free_aligned_sized", "p-s", .action = MT_FREES},
    MEASURE("malloc_size"),
    MEASURE("malloc_good_size"),
    MT_NEW_OPERATORS(NEW_OPERATOR) MT_DELETE_OPERATORS(DELETE_OPERATOR){.name = ""},
};

/* Most of mimalloc's functions have a twin that takes a heap first, and many have forms that take an alignment last. */
#define IN_HEAP(kind, name, arguments, ...)                                                                            \
    kind("mi_" name, arguments, __VA_ARGS__), kind("mi_heap_" name, "-" arguments, __VA_ARGS__)
#define ALIGNED(kind, name, ...)                                                                                       \
    IN_HEAP(kind, name, __VA_ARGS__), IN_HEAP(kind, name "_aligned", __VA_ARGS__),                                     \
        IN_HEAP(kind, name "_aligned_at", __VA_ARGS__)

static const struct mt_signature mimalloc[] = {
    ALIGNED(ALLOCATE, "malloc", "s", MI_MALLOC, 0),
    ALIGNED(ALLOCATE, "zalloc", "s", MI_MALLOC, MT_ZEROES),
    ALIGNED(ALLOCATE, "calloc", "ss", MI_MALLOC, MT_ZEROES),
    IN_HEAP(ALLOCATE, "malloc_small", "s", MI_MALLOC, 0),
    IN_HEAP(ALLOCATE, "zalloc_small", "s", MI_MALLOC, MT_ZEROES),
    IN_HEAP(ALLOCATE, "mallocn", "ss", MI_MALLOC, 0),
    IN_HEAP(ALLOCATE, "strdup", "", MI_MALLOC, MT_COPIES_STRING),
    IN_HEAP(ALLOCATE, "strndup", "", MI_MALLOC, MT_COPIES_STRING),
    IN_HEAP(ALLOCATE, "realpath", "-b", MI_MALLOC, MT_COPIES_STRING),
    ALLOCATE("mi_stats_get_json", "nb", MI_MALLOC, MT_COPIES_STRING),
    ALLOCATE("mi_mbsdup", "", MI_MALLOC, MT_COPIES_STRING),
    ALLOCATE("mi_wcsdup", "", MI_MALLOC, MT_COPIES_WIDE_STRING),
    ALLOCATE("mi_dupenv_s", "o", MI_MALLOC, MT_COPIES_STRING),
    ALLOCATE("mi_wdupenv_s", "o", MI_MALLOC, MT_COPIES_WIDE_STRING),
    ALLOCATE("mi_posix_memalign", "o-s", MI_MALLOC, 0),
    ALLOCATE("mi_aligned_alloc", "-s", MI_MALLOC, 0),
    ALLOCATE("mi_memalign", "-s", MI_MALLOC, 0),
    ALLOCATE("mi_valloc", "s", MI_MALLOC, 0),
    ALLOCATE("mi_pvalloc", "s", MI_MALLOC, MT_ROUNDS_TO_PAGES),
    ALLOCATE("mi_new", "s", MI_NEW, 0),
    ALLOCATE("mi_new_nothrow", "s", MI_NEW, 0),
    ALLOCATE("mi_new_aligned", "s", MI_NEW, 0),
    ALLOCATE("mi_new_aligned_nothrow", "s", MI_NEW, 0),
    ALLOCATE("mi_new_n", "ss", MI_NEW, 0),
    ALLOCATE("mi_heap_alloc_new", "-s", MI_NEW, 0),
    ALLOCATE("mi_heap_alloc_new_n", "-ss", MI_NEW, 0),
    ALIGNED(RESIZE, "realloc", "ps", MI_REALLOC, 0),
    ALIGNED(RESIZE, "rezalloc", "ps", MI_REALLOC, MT_ZEROES),
    ALIGNED(RESIZE, "recalloc", "pss", MI_REALLOC, MT_ZEROES),
    IN_HEAP(RESIZE, "reallocn", "pss", MI_REALLOC, 0),
    IN_HEAP(RESIZE, "reallocf", "ps", MI_REALLOC, MT_FREES_ON_FAILURE),
    RESIZE("mi_reallocarray", "pss", MI_REALLOC, 0),
    RESIZE("mi_reallocarr", "oss", MI_REALLOC, 0),
    RESIZE("mi_aligned_recalloc", "pss", MI_REALLOC, MT_ZEROES),
    RESIZE("mi_aligned_offset_recalloc", "pss", MI_REALLOC, MT_ZEROES),
    RESIZE("mi_expand", "ps", MI_REALLOC, 0),
    RESIZE("mi__expand", "ps", MI_REALLOC, 0),
    {"mi_new_realloc", "ps", MT_RESIZES, MT_FUNCTION_MI_REALLOC, .quiet_twin = "mi_realloc"},
    {"mi_new_reallocn", "pss", MT_RESIZES, MT_FUNCTION_MI_REALLOC, .quiet_twin = "mi_reallocn"},
    ALLOCATE("mi_theap_malloc", "-s", MI_MALLOC, 0),
    ALLOCATE("mi_theap_malloc_small", "-s", MI_MALLOC, 0),
    ALLOCATE("mi_theap_malloc_aligned", "-s", MI_MALLOC, 0),
    ALLOCATE("mi_theap_zalloc", "-s", MI_MALLOC, MT_ZEROES),
    ALLOCATE("mi_theap_zalloc_small", "-s", MI_MALLOC, MT_ZEROES),
    ALLOCATE("mi_theap_calloc", "-ss", MI_MALLOC, MT_ZEROES),
    RESIZE("mi_theap_realloc", "-ps", MI_REALLOC, 0),
    ALLOCATE("mi_umalloc", "s", MI_MALLOC, MT_TELLS_SIZE),
    ALLOCATE("mi_umalloc_small", "s", MI_MALLOC, MT_TELLS_SIZE),
    ALLOCATE("mi_umalloc_aligned", "s", MI_MALLOC, MT_TELLS_SIZE),
    ALLOCATE("mi_uzalloc_small", "s", MI_MALLOC, MT_TELLS_SIZE | MT_ZEROES),
    ALLOCATE("mi_uzalloc_aligned", "s", MI_MALLOC, MT_TELLS_SIZE | MT_ZEROES),
    ALLOCATE("mi_ucalloc", "ss", MI_MALLOC, MT_TELLS_SIZE | MT_ZEROES),
    RESIZE("mi_urealloc", "ps", MI_REALLOC, MT_TELLS_SIZE),
    FREE("mi_ufree"),
    FREE("mi_free"),
    FREE("mi_free_small"),
    FREE("mi_cfree"),
    FREE("mi_free_size"),
    FREE("mi_free_aligned"),
    FREE("mi_free_size_aligned"),
    MEASURE("mi_usable_size"),
    MEASURE("mi_good_size"),
    MEASURE("mi_malloc_size"),
    MEASURE("mi_malloc_good_size"),
    MEASURE("mi_malloc_usable_size"),
    {"mi_heap_destroy", "", .action = MT_DESTROYS},
    {"mi_heap_delete", "", .action = MT_CLEANS_UP},
    {.name = ""},
};

#define TC_NEW(name)                                                                                                   \
    ALLOCATE(name, "s", TC_NEW, 0), ALLOCATE(name "_nothrow", "s", TC_NEW, 0),                                         \
        ALLOCATE(name "_aligned", "s", TC_NEW, 0), ALLOCATE(name "_aligned_nothrow", "s", TC_NEW, 0)
#define TC_DELETE(name)                                                                                                \
    FREE(name), FREE(name "_nothrow"), FREE(name "_sized"), FREE(name "_aligned"), FREE(name "_aligned_nothrow"),      \
        FREE(name "_sized_aligned")

static const struct mt_signature tcmalloc[] = {
    ALLOCATE("tc_malloc", "s", TC_MALLOC, 0),
    ALLOCATE("tc_malloc_skip_new_handler", "s", TC_MALLOC, 0),
    ALLOCATE("tc_calloc", "ss", TC_MALLOC, MT_ZEROES),
    ALLOCATE("tc_posix_memalign", "o-s", TC_MALLOC, 0),
    ALLOCATE("tc_memalign", "-s", TC_MALLOC, 0),
    ALLOCATE("tc_valloc", "s", TC_MALLOC, 0),
    ALLOCATE("tc_pvalloc", "s", TC_MALLOC, MT_ROUNDS_TO_PAGES),
    TC_NEW("tc_new"),
    TC_NEW("tc_newarray"),
    RESIZE("tc_realloc", "ps", TC_REALLOC, MT_FREES_AT_ZERO),
    FREE("tc_free"),
    FREE("tc_cfree"),
    FREE("tc_free_sized"),
    FREE("tc_free_aligned_sized"),
    TC_DELETE("tc_delete"),
    TC_DELETE("tc_deletearray"),
    MEASURE("tc_malloc_size"),
    MEASURE("tc_nallocx"),
    {.name = ""},
};

#define JEMALLOC_OWN(prefix)                                                                                           \
    ALLOCATE(prefix "mallocx", "s", MALLOCX, MT_TAKES_FLAGS), RESIZE(prefix "rallocx", "ps", RALLOCX, 0),              \
        {prefix "xallocx", "p", MT_STRETCHES, MT_FUNCTION_RALLOCX, 0, ""}, FREE(prefix "dallocx"),                     \
        FREE(prefix "sdallocx"), MEASURE(prefix "sallocx"), MEASURE(prefix "nallocx")

static const struct mt_signature jemalloc[] = {JEMALLOC_OWN(""), {.name = ""}};

/* A jemalloc that is built to be used beside libc's allocator, and not in its place. */
static const struct mt_signature prefixed_jemalloc[] = {
    JEMALLOC_OWN("je_"),
    ALLOCATE("je_malloc", "s", MALLOCX, 0),
    ALLOCATE("je_calloc", "ss", MALLOCX, MT_ZEROES),
    ALLOCATE("je_posix_memalign", "o-s", MALLOCX, 0),
    ALLOCATE("je_aligned_alloc", "-s", MALLOCX, 0),
    ALLOCATE("je_memalign", "-s", MALLOCX, 0),
    ALLOCATE("je_valloc", "s", MALLOCX, 0),
    ALLOCATE("je_pvalloc", "s", MALLOCX, MT_ROUNDS_TO_PAGES),
    RESIZE("je_realloc", "ps", RALLOCX, MT_FREES_AT_ZERO),
    FREE("je_free"),
    FREE("je_free_sized"),
    FREE("je_free_aligned_sized"),
    MEASURE("je_malloc_usable_size"),
    {.name = ""},
};

const struct mt_interface mt_interfaces[] = {
    {"mimalloc", "mi_malloc", "mi_usable_size", mimalloc},
    {"tcmalloc", "tc_malloc", "tc_malloc_size", tcmalloc},
    {"jemalloc", "mallocx", "sallocx", jemalloc},
    {"jemalloc", "je_mallocx", "je_sallocx", prefixed_jemalloc},
    {0},
};

static bool has_any(const char *name, const char *const *words) {
    while (*words && !strstr(name, *words))
        words++;
    return *words;
}

bool mt_is_unknown_function(const char *name) {
    static const char *const telling[] = {"alloc", "free", "dup", "destroy", "json", NULL};
    static const char *const harmless[] = {"malloc_stats", "_register_", NULL};
    bool is_mimalloc = strncmp(name, "mi_", 3) == 0;
    if ((!is_mimalloc && strncmp(name, "tc_", 3) != 0) || !has_any(name, telling) || has_any(name, harmless))
        return false;
    const struct mt_signature *known = is_mimalloc ? mimalloc : tcmalloc;
    while (known->name[0] && strcmp(known->name, name) != 0)
        known++;
    return !known->name[0];
}
