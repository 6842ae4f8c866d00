#include "hook_cases.h"

#include <string.h>

#include "life_stop.h"
#include "record_young.h"
#include "sys_sandbox.h"

/* A case that begins beside more threads than this has only its runner. */
enum { MAX_OLDER_THREADS = 1024 };

/* The latest case of any runner. Nobody waits for it: a reader that finds it changing goes without a name. */
static struct {
    /* Odd while the rest changes. */
    uint32_t version;
    char name[MT_MAX_CASE_BYTES + 1];
    uintptr_t guard, guarded_value;
    bool admits_threads;
    size_t older_count;
    int older[MAX_OLDER_THREADS];
} latest MT_LARGE;

/* How many threads have a case open. With more than one, nothing tells which of them has started a new thread. */
static uint32_t busy_runners;

static MT_TLS struct {
    bool is_runner, is_busy;
    /* Whether the thread is in the case that has this version. */
    bool is_inside;
    uint32_t version;
    /* As in mt_case, with the address that it held. */
    const uintptr_t *return_slot;
    uintptr_t return_address;
} own;

static void send_case(struct mt_thread_writer *writer, const char *name) {
    mt_write_value_and_text(&writer->ring, MT_RECORD_CASE, own.return_slot ? own.return_address : 0, name);
    mt_change_context();
}

static void note_older(int tid, int directory, void *unused) {
    (void)directory, (void)unused;
    if (latest.older_count < MAX_OLDER_THREADS)
        latest.older[latest.older_count++] = tid;
}

static bool is_older(int tid) {
    for (size_t i = 0; i < latest.older_count; i++)
        if (latest.older[i] == tid)
            return true;
    return false;
}

/* Returns false if the list may be incomplete. The /proc of another pid namespace does not even have this thread. */
static bool list_older_threads(void) {
    latest.older_count = 0;
    if (!mt_has_had_threads())
        return true;
    if (mt_load(&mt_may_be_sandboxed))
        return false;
    uint64_t mask = mt_block_signals();
    bool listed = mt_list_numbers("/proc/self/task", note_older, NULL);
    mt_set_signal_mask(mask);
    return listed && latest.older_count < MAX_OLDER_THREADS && is_older(mt_gettid());
}

static void publish(const struct mt_case *next) {
    uint32_t version = mt_load(&latest.version);
    if (version == own.version && strcmp(latest.name, next->name) == 0)
        return;
    own.version = 0;
    if (version % 2 || !mt_cas(&latest.version, &version, version + 1))
        return;
    strcpy(latest.name, next->name);
    latest.guard = next->guard;
    latest.guarded_value = mt_peek(&(struct mt_peeker){0}, next->guard, 0);
    latest.admits_threads = next->name[0] && list_older_threads();
    own.version = version + 2;
    mt_store(&latest.version, own.version);
}

void mt_run_case(struct mt_thread_writer *writer, const struct mt_case *next) {
    bool is_named = next->name[0];
    if (is_named != own.is_busy)
        mt_add(&busy_runners, is_named ? 1 : -1);
    own.is_runner = true;
    own.is_busy = own.is_inside = is_named;
    /* Each allocation reads the slot, which is safe only on the thread's own stack. */
    own.return_slot = is_named ? next->return_slot : NULL;
    if (own.return_slot && !mt_within(writer->unwinder.stack, (uintptr_t)own.return_slot)) {
        own.return_slot = NULL;
        own.is_inside = false;
    }
    own.return_address = own.return_slot ? *own.return_slot : 0;
    publish(next);
    mt_begin_following_cases();
    writer->case_version = own.version;
    send_case(writer, own.is_inside ? next->name : "");
}

void mt_enter_case(const struct mt_case *next) {
    struct mt_thread_writer *writer = mt_may_name_cases() ? mt_enter(MT_THIS_FRAME) : NULL;
    if (!writer)
        return;
    mt_run_case(writer, next);
    mt_leave(writer);
}

/* The first thread of a fork has a new ID, however old the thread is that it continues. */
static bool was_started_by_latest(void) {
    int tid = mt_gettid();
    return latest.admits_threads && mt_load(&busy_runners) == 1 && tid != mt_state.pid && !is_older(tid) &&
           mt_peek(&(struct mt_peeker){0}, latest.guard, 0) == latest.guarded_value;
}

/* Runs when another case has begun, and for a writer that is new: in a new thread, a fork or a signal handler. */
static MT_COLD void catch_up(struct mt_thread_writer *writer, uint32_t version) {
    writer->case_version = version;
    if (own.is_runner && own.version != version)
        return;
    if (own.version != version)
        own.is_inside = version % 2 == 0 && was_started_by_latest();
    char name[sizeof latest.name];
    memcpy(name, latest.name, sizeof name);
    name[MT_MAX_CASE_BYTES] = 0;
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    own.version = version;
    send_case(writer, own.is_inside && mt_load(&latest.version) == version ? name : "");
}

void mt_follow_case(struct mt_thread_writer *writer) {
    if (own.return_slot && mt_unlikely(*own.return_slot != own.return_address)) {
        own.return_slot = NULL;
        own.is_inside = false;
        send_case(writer, "");
    }
    uint32_t version = mt_load(&latest.version);
    if (mt_unlikely(writer->case_version != version))
        catch_up(writer, version);
}
