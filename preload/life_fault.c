#include "life_fault.h"

struct mt_fault mt_fault_of(const siginfo_t *information, const ucontext_t *interrupted) {
    struct mt_fault fault = {*mt_saved_register(interrupted, MT_RETURN), UINTPTR_MAX, 0};
    /* A signal that was sent has no address. */
    if (information->si_code > 0 && (information->si_signo == SIGSEGV || information->si_signo == SIGBUS)) {
        fault.inverted_address = ~(uintptr_t)information->si_addr;
        fault.access =
            MT_NOTICE_INSTRUCTION | MT_ACCESS_FAULTED | (mt_fault_writes(interrupted) ? MT_ACCESS_WRITES : 0);
    }
    return fault;
}

/* A call through a bad pointer has no frame yet. This takes the thread back to its call, if it has come by one. */
static void undo_wild_call(uintptr_t *pc, uintptr_t *sp, const ucontext_t *interrupted) {
    struct mt_module module;
    if (!mt_readable(*sp) || !mt_find_module(mt_return_address_on_entry(interrupted), &module))
        return;
    *pc = mt_return_address_on_entry(interrupted) - 1;
    *sp += mt_return_address_depth(0);
}

void mt_send_fault(enum mt_event event, uint64_t value, const struct mt_fault *fault, const ucontext_t *interrupted) {
    uintptr_t *pc = (uintptr_t *)mt_saved_register(interrupted, MT_RETURN);
    uintptr_t *sp = (uintptr_t *)mt_saved_register(interrupted, MT_SP);
    const uintptr_t real_pc = *pc, real_sp = *sp, address = ~fault->inverted_address;
    uint64_t words[3 + MT_RETURN] = {fault->access, address, fault->pc};
    for (int column = 0; column < MT_RETURN; column++)
        words[3 + column] = *mt_saved_register(interrupted, column);
    if (real_pc == address)
        undo_wild_call(pc, sp, interrupted);
    mt_send_event(mt_handler_frame(interrupted), event, value, words, mt_count(words));
    *pc = real_pc, *sp = real_sp;
}

void mt_call_with_room(void (*function)(void *), void *argument) {
    enum { STACK_BYTES = 64 << 10 };
    uint64_t mask = mt_block_signals();
    char *stack = mt_map_private(STACK_BYTES);
    if (stack) {
        mt_call_on_stack(argument, function, stack + STACK_BYTES);
        mt_unmap(stack, STACK_BYTES);
    } else {
        function(argument);
    }
    mt_set_signal_mask(mask);
}
