#include "life_join.h"

#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "hook_alloc.h"
#include "libc_environment.h"
#include "life_connect.h"
#include "life_exit.h"
#include "life_fork.h"
#include "record_writer.h"
#include "sys_log.h"
#include "wire_modules.h"
#include "wire_region.h"

/* Together these stay well inside the first ring, so a start never waits or drops. */
enum { MAX_ARGUMENT_BYTES = MT_RING_BYTES / 4, MAX_LIBRARY_BYTES = MT_RING_BYTES / 4 };

/* Both of memtrack's own programs export this, and are not to be tracked. */
MT_EXPORT const char memtrack_is_collector = 1;

void mt_describe_process(void) {
    struct mt_process *process = mt_state.process = &mt_state.slot->process;
    mt_state.pid = mt_getpid();
    mt_state.generation = mt_new_generation();
    process->pid = mt_state.pid;
    process->parent_pid = (int)mt_syscall(SYS_getppid);
    process->started_ns = mt_now_ns();
    process->layout = mt_layout;
    process->new_children = (uint64_t)mt_state.generation << 32;
    mt_store(&process->state, MT_STATE_RUNNING);
}

void mt_begin_tracking(void) {
    mt_store(&mt_state.phase, MT_TRACKING);
    mt_store(&mt_wiped.generation, mt_state.generation);
    if (mt_open_first_writer() && mt_state.sampled)
        mt_slow_callers =
            (struct mt_slow_callers){mt_layout.loader.start, mt_layout.loader.end - mt_layout.loader.start};
}

static void send_identity(struct mt_ring_writer *ring) {
    /* Under `ld.so PROGRAM` the kernel knows only the loader, which has put the program's name in AT_EXECFN. */
    if (!mt_auxiliary_value(AT_BASE) || !mt_write_path(ring, MT_RECORD_EXECUTABLE, 0, NULL))
        mt_write_path(ring, MT_RECORD_EXECUTABLE, 0, (const char *)mt_auxiliary_value(AT_EXECFN));
    uint64_t stop = ring->head + MAX_ARGUMENT_BYTES / 8;
    for (char **argument = mt_arguments(); *argument && ring->head < stop; argument++)
        mt_write_text(ring, MT_RECORD_ARGUMENT, *argument);
    stop = ring->head + MAX_LIBRARY_BYTES / 8;
    const struct link_map *self = mt_this_library();
    mt_write_path(ring, MT_RECORD_LIBRARY, self->l_addr, self->l_name);
    for (const struct link_map *module = mt_executable(); module && ring->head < stop; module = module->l_next)
        if (module != self && strchr(module->l_name, '/'))
            mt_write_path(ring, MT_RECORD_LIBRARY, module->l_addr, module->l_name);
}

void mt_join_collector(bool may_become_root) {
    struct mt_connection connection;
    if (!mt_connect(&connection, may_become_root)) {
        mt_turn_off();
        return;
    }
    mt_describe_process();
    bool has_memory = !mt_state.sampled || mt_prepare_sampled_set(mt_state.config.sample_interval);
    mt_state.process->flags = mt_bypass | (may_become_root ? 0 : MT_FLAG_UNKNOWN_BLOCKS);
    mt_begin_tracking();
    if (mt_own_writer)
        send_identity(&mt_own_writer->ring);
    if (!has_memory)
        mt_give_up(MT_FLAG_OUT_OF_MEMORY, "no address space is left for the sampler");
    mt_finish_handshake(&connection);
}

static unsigned char fill_byte(void) {
    /* glibc fills new blocks with the complement, and tests that set it count on garbage there. */
    const char *digits = mt_getenv("MALLOC_PERTURB_");
    unsigned perturb = 0;
    for (; digits && *digits >= '0' && *digits <= '9'; digits++)
        perturb = perturb * 10 + (unsigned)(*digits - '0');
    return perturb ? (unsigned char)~perturb : 0;
}

void mt_start(void) {
    uint64_t mask = mt_block_signals();
    enum mt_phase unstarted = MT_UNSTARTED;
    if (mt_cas(&mt_state.phase, &unstarted, MT_STARTING)) {
        mt_find_next();
        mt_remember_stderr();
        mt_prepare_modules();
        mt_prepare_unwinding();
        mt_prepare_sequence();
        mt_state.fill = fill_byte();
        bool sees_forks = mt_syscall(SYS_madvise, &mt_wiped, sizeof mt_wiped, MADV_WIPEONFORK) == 0;
        if (!sees_forks)
            mt_log("not checked: the kernel refuses MADV_WIPEONFORK, which takes Linux 4.14 or newer");
        if (!sees_forks || mt_symbol_in(mt_executable(), "memtrack_is_collector"))
            mt_turn_off();
        else
            mt_join_collector(true);
        if (mt_state.phase == MT_TRACKING && !mt_bypass)
            mt_redirect_allocator();
    }
    mt_set_signal_mask(mask);
}

bool mt_is_tracking(void) {
    mt_ensure_started();
    if (mt_load(&mt_state.phase) == MT_TRACKING && mt_load(&mt_wiped.generation) == MT_GENERATION_FORKED)
        mt_adopt_child();
    return mt_load(&mt_state.phase) == MT_TRACKING;
}

bool mt_is_tracked_process(void) {
    return mt_load(&mt_state.phase) == MT_TRACKING && mt_load(&mt_wiped.generation) != MT_GENERATION_FORKED &&
           mt_getpid() == mt_state.pid;
}

__attribute__((constructor)) static void construct(void) {
    if (!mt_is_tracking())
        return;
    mt_register_exit_handlers();
    mt_redirect_go_exit();
    /* Not earlier: libc's own constructor resets environ. */
    mt_publish_run();
}
