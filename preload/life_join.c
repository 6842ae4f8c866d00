#include "life_join.h"

#include <string.h>
#include <sys/auxv.h>

#include "libc_environment.h"
#include "libc_next.h"
#include "life_connect.h"
#include "life_root.h"
#include "record_sampled.h"
#include "record_writer.h"
#include "wire_modules.h"
#include "wire_region.h"

/* Together these fill at most half of the first ring, so start-up never waits for room or drops a record. */
enum { MAX_ARGUMENT_BYTES = MT_RING_BYTES / 4, MAX_LIBRARY_BYTES = MT_RING_BYTES / 4 };

void mt_describe_process(void) {
    struct mt_process *process = mt_state.process = &mt_state.slot->process;
    mt_state.pid = mt_getpid();
    mt_state.generation = mt_new_generation();
    process->pid = mt_state.pid;
    process->parent_pid = (int)mt_syscall(SYS_getppid);
    process->started_ns = mt_now_ns();
    process->layout = mt_layout;
    process->guards = mt_state.guards;
    process->new_children = (uint64_t)mt_state.generation << 32;
    mt_store(&process->state, MT_STATE_RUNNING);
}

void mt_begin_tracking(void) {
    mt_state.noticed_callers = mt_layout.loader;
    mt_store(&mt_state.phase, MT_TRACKING);
    mt_store(&mt_wiped.generation, mt_state.generation);
    if (mt_open_first_writer() && mt_state.sampled)
        mt_slow_callers =
            (struct mt_slow_callers){mt_layout.loader.start, mt_layout.loader.end - mt_layout.loader.start};
}

static void send_identity(struct mt_ring_writer *ring) {
    /* Under `ld.so PROGRAM`, /proc/self/exe is the loader and AT_BASE is 0. The loader has put the program's path in
     * AT_EXECFN. */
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
    if (may_become_root)
        mt_note_root();
    int socket = mt_connect(may_become_root);
    if (socket < 0) {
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
    mt_finish_handshake(socket);
}
