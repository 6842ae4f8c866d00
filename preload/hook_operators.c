#include "hook_operators.h"

#include <stdlib.h>
#include <string.h>

#include "libc_next.h"
#include "libc_rebind.h"
#include "record_event.h"

#define NAME(name, ...) #name,
static const char *const names[MT_OPERATORS] = {MT_NEW_OPERATORS(NAME) MT_DELETE_OPERATORS(NAME)};

bool mt_no_operator_is_replaced;
static bool searched;
static void *forwarding[MT_OPERATORS];

static bool is_allocator(const struct link_map *module) {
    return module == mt_next.module && !mt_bypass;
}

static bool is_replacement(const struct link_map *module) {
    return module && !is_allocator(module) && !strstr(module->l_name, "libstdc++.so") &&
           !strstr(module->l_name, "libc++.so") && !strstr(module->l_name, "libc++abi.so");
}

/* Threads that race here all store the same values. */
static void find_replacements(void) {
    mt_ensure_started();
    bool replaced = mt_bypass;
    for (int i = 0; i < MT_OPERATORS; i++)
        replaced |= is_replacement(mt_find_initial(mt_executable(), names[i]).module);
    for (int i = 0; i < MT_OPERATORS && replaced; i++) {
        /* An allocator's own operators do not call malloc, so the hooks would never see their blocks. */
        struct mt_definition next = mt_find_initial(mt_this_library(), names[i]);
        forwarding[i] = is_allocator(next.module) ? NULL : next.address;
    }
    mt_store(&searched, true);
    mt_store(&mt_no_operator_is_replaced, !replaced);
}

void *mt_find_forwarding(enum mt_operator which) {
    if (!mt_load(&searched))
        find_replacements();
    /* A C program with its own malloc may open the C++ runtime later. Its operators must then be used, so that blocks
     * come from that malloc. */
    if (!forwarding[which] && mt_bypass)
        forwarding[which] = mt_find_symbol(mt_this_library()->l_next, names[which]).address;
    return forwarding[which];
}

/* A module that has the C++ runtime linked into it exports that runtime's operators, which call malloc as ours do. */
static bool has_own_operator(const struct link_map *module) {
    if (mt_function_in(module, "_ZSt15get_new_handlerv"))
        return false;
    for (int i = 0; i < MT_OPERATORS; i++)
        if (mt_function_in(module, names[i]))
            return is_replacement(module);
    return false;
}

/* The collector must know every module that may call other operators than ours, before it calls a free mismatched. */
static void note_opened_module(const struct link_map *module) {
    mt_send_path_event(MT_EVENT_OPENED_MODULE, module->l_name);
}

/* If a module of the start has the operators, a plugin's own would lose to those in any case. */
void mt_yield_operators(const struct link_map *module) {
    note_opened_module(module);
    if (!has_own_operator(module) || mt_find_initial(mt_executable(), names[0]).module)
        return;
    struct mt_rebinding list[MT_OPERATORS];
    for (int i = 0; i < MT_OPERATORS; i++)
        list[i] = (struct mt_rebinding){names[i], NULL};
    mt_rebind_definitions(mt_this_library(), list, MT_OPERATORS);
}

void *mt_call_runtime_new(struct link_map *runtime, size_t size, size_t alignment, enum mt_function function) {
    static const char nothrow_tag;
    const char *name = names[function - MT_FUNCTION_NEW];
    void *next = mt_find_symbol(runtime ? runtime : mt_this_library()->l_next, name).address;
    if (!next && strstr(name, "nothrow"))
        return NULL;
    if (!next)
        abort();
    if (alignment)
        return ((void *(*)(size_t, size_t, const void *))next)(size, alignment, &nothrow_tag);
    return ((void *(*)(size_t, const void *))next)(size, &nothrow_tag);
}
