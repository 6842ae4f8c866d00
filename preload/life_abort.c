#include "life_abort.h"

#include <string.h>

#include "libc_modules.h"
#include "life_fault.h"
#include "unwind_context.h"

static bool is_in(const ucontext_t *interrupted, const char *function, bool is_entry) {
    struct mt_tables tables = mt_tables_of(mt_libc);
    const ElfW(Sym) *symbol = mt_look_up(&tables, function);
    if (!symbol)
        return false;
    uintptr_t start = mt_libc->l_addr + symbol->st_value;
    return mt_has_libc_frame(interrupted, (struct mt_range){start, start + symbol->st_size}, is_entry);
}

struct question {
    const ucontext_t *interrupted;
    bool answer;
};

static void look_for_abort(void *argument) {
    struct question *question = argument;
    question->answer = is_in(question->interrupted, "abort", false);
}

bool mt_is_in_abort(const ucontext_t *interrupted) {
    struct question question = {interrupted, false};
    mt_call_with_room(look_for_abort, &question);
    return question.answer;
}

bool mt_aborts_for_damage(const ucontext_t *interrupted) {
    static const char *const deliberate[] = {"abort", "__assert_fail", "__assert_perror_fail", "__assert"};
    const char *message = mt_abort_message();
    /* libc gives up too, when it has no memory for a destructor or cannot load the unwinder. */
    if (!message || strstr(message, "out of memory") || strstr(message, "must be installed"))
        return false;
    for (size_t i = 0; i < mt_count(deliberate); i++)
        if (is_in(interrupted, deliberate[i], true))
            return false;
    return is_in(interrupted, "abort", false);
}
