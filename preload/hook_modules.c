#include "hook_modules.h"

#include <string.h>

#include "hook_client.h"
#include "hook_operators.h"
#include "hook_pools.h"
#include "hook_private.h"
#include "libc_loads.h"
#include "libc_rebind.h"
#include "record_writer.h"

/* Each name that an allocator may have for a standard function, and then the standard name. */
static const char *const aliases[][2] = {
    {"malloc", "malloc"},
    {"__libc_malloc", "malloc"},
    {"calloc", "calloc"},
    {"__libc_calloc", "calloc"},
    {"realloc", "realloc"},
    {"__libc_realloc", "realloc"},
    {"memalign", "memalign"},
    {"__libc_memalign", "memalign"},
    {"valloc", "valloc"},
    {"__libc_valloc", "valloc"},
    {"pvalloc", "pvalloc"},
    {"__libc_pvalloc", "pvalloc"},
    {"aligned_alloc", "aligned_alloc"},
    {"posix_memalign", "posix_memalign"},
    {"__posix_memalign", "posix_memalign"},
    {"free", "free"},
    {"__libc_free", "free"},
    {"cfree", "free"},
    {"__libc_cfree", "free"},
    {"vfree", "free"},
    /* These two come last, because they are only for an unknown allocator. libc's call whichever free the program has,
     * and those of a known allocator get hooks that pass the size on. */
    {"free_sized", "free"},
    {"free_aligned_sized", "free"},
};
enum { SIZED_FREES = 2 };

/* Set while the symbols of libc's allocator are still its own. */
static bool aliases_wait;

/* Tells whether a library between this one and the allocator defines any of its functions. */
static bool is_wrapped(const struct link_map *allocator) {
    for (const struct link_map *module = mt_this_library()->l_next; module && module != allocator;
         module = module->l_next)
        for (size_t i = 0; i < mt_count(aliases) - SIZED_FREES; i++)
            if (mt_function_in(module, aliases[i][0]))
                return true;
    return false;
}

/* Points the symbols of the module that provides malloc at this library's hooks. That also catches a dlsym on that
 * module's handle, and a plugin that is opened with RTLD_DEEPBIND. The symbols behind a wrapper must stay, because the
 * wrapper may look for the real functions there, and would then call itself. */
static void hook_aliases(bool are_relocated) {
    const struct link_map *self = mt_this_library(), *module = mt_next.module;
    if (module == mt_libc ? !mt_next.is_libc : is_wrapped(module))
        return;
    struct mt_rebinding list[mt_count(aliases)];
    size_t count = mt_count(aliases) - (module == mt_libc || mt_interface_of(module) ? SIZED_FREES : 0);
    /* &malloc might be the executable's PLT entry, which would look the symbol up and so jump to itself. */
    for (size_t i = 0; i < count; i++)
        list[i] = (struct mt_rebinding){aliases[i][0], mt_function_in(self, aliases[i][1])};
    if (are_relocated)
        mt_rebind_references(module, list, count);
    mt_rebind_definitions(module, list, count);
}

/* Tells whether an import lets its module reach libc's allocator past the hooks, by a lookup or by another name. */
static bool may_pass_hooks(const char *name) {
    if (name[0] == 'd' && name[1] == 'l')
        return strstr(name, "sym") || strstr(name, "open");
    if (name[0] != '_' ? name[0] != 'c' && name[0] != 'v' : name[1] != '_')
        return false;
    for (size_t i = 0; i < mt_count(aliases); i++)
        if (strcmp(name, aliases[i][0]) == 0)
            return strcmp(name, aliases[i][1]) != 0;
    return false;
}

/* An edit of libc's symbols copies a dozen of its pages, which is a large part of a short process's cost. So it waits
 * for the first new module, unless one of the initial ones could tell the difference. */
static bool aliases_can_wait(void) {
    const struct link_map *self = mt_this_library();
    if (mt_next.module != mt_libc)
        return false;
    for (const struct link_map *module = mt_executable(); module; module = module->l_next)
        if (module != self && module != mt_libc && module != mt_loader() && mt_find_import(module, may_pass_hooks))
            return false;
    return true;
}

/* A module with other code besides an allocator calls that one directly, where no hook can see it. */
static void hook_allocator(const struct link_map *module, bool is_relocated) {
    const struct mt_interface *interface = mt_interface_of(module);
    if (!interface)
        return;
    const char *slash = strrchr(module->l_name, '/');
    if (module == mt_next.module || strstr(slash ? slash : module->l_name, interface->library))
        mt_hook_interface(module, interface, is_relocated);
    else
        mt_note_pool_module(module);
}

/* Returns the first of the new modules, or NULL. */
static struct link_map *hook_allocators(bool are_relocated) {
    struct link_map *first = mt_next_new_module();
    for (const struct link_map *module = first; module; module = mt_next_new_module())
        hook_allocator(module, are_relocated);
    for (const struct link_map *module = first; module; module = module->l_next) {
        mt_check_private_calls(module);
        mt_redirect_requests(module);
    }
    return first;
}

void mt_hook_initial_modules(void) {
    aliases_wait = aliases_can_wait();
    if (!aliases_wait)
        hook_aliases(true);
    hook_allocators(true);
}

void mt_hook_new_modules(void) {
    if (!mt_is_tracking() || mt_bypass)
        return;
    const struct link_map *first = hook_allocators(false);
    if (first && mt_swap(&aliases_wait, false))
        hook_aliases(false);
    for (const struct link_map *module = first; module; module = module->l_next) {
        mt_yield_operators(module);
        mt_watch_slices(module);
    }
}
