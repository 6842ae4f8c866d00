#include "life_launch.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "libc.h"
#include "libc_hidden.h"
#include "life_follow.h"
#include "life_request.h"
#include "life_share.h"
#include "record_writer.h"
#include "sys_glob.h"
#include "sys_sandbox.h"
#include "wire_modules.h"

/* A changed environment of up to this size is built on the stack, which may be a signal handler's small one. */
enum { MAX_STACK_BYTES = 2048 };

struct launch {
    struct mt_chosen chosen;
    enum mt_change change;
    /* Set if the change is made by wrapping a shell's command, which is the call's first argument. */
    bool wraps;
    /* The size of the changed environment or command, and the mapping that holds it if the stack does not. */
    size_t bytes;
    struct mt_range mapping;
    /* Set if there is a program to run. */
    bool exists;
    /* The time by which the collector knows the launch, or 0 if it has not been told. */
    uint64_t time;
};

/* The mapping that this thread's last vfork child left behind, because its exec succeeded. */
static MT_TLS struct mt_range left_behind;

static void unmap_range(struct mt_range range) {
    if (range.start)
        mt_unmap((void *)range.start, range.end - range.start);
}

static bool has_collector(void) {
    mt_ensure_started();
    return mt_is_on() && !mt_load(&mt_state.heartbeat->closed) &&
           !(mt_load(&mt_state.heartbeat->owner) & MT_OWNER_DIED);
}

static const char *first_argument(const struct mt_call *call) {
    char *const *arguments = call ? call->arguments : NULL;
    bool has_one = mt_readable((uintptr_t)arguments) && arguments[0] && mt_readable((uintptr_t)(arguments + 1));
    return has_one && mt_readable((uintptr_t)arguments[1]) ? arguments[1] : "";
}

/* Writes one record of a launch. Only the first has a call. It has the path of the file that the kernel runs, if
 * `program` has that open. */
static void send(enum mt_launch step, uint64_t time, int pid, const struct mt_program *program,
                 const struct mt_call *call) {
    enum { MAX_ARGUMENT_BYTES = 16 };
    struct mt_thread_writer *writer = mt_enter(MT_THIS_FRAME);
    if (!writer)
        return;
    uint64_t *record =
        mt_reserve(&writer->ring, 4 + mt_text_words(MT_MAX_TEXT_BYTES) + mt_text_words(MAX_ARGUMENT_BYTES));
    if (record) {
        const char *name = call ? call->target.path : "", *argument = first_argument(call);
        char *path = (char *)(record + 5);
        int file = !program ? -1 : program->interpreter >= 0 ? program->interpreter : program->named;
        size_t length = mt_path_of(file, path, PATH_MAX);
        record[2] = time;
        record[3] = (uint64_t)pid;
        uint64_t *end =
            length || !strchr(name, '/') ? mt_put_text(record + 4, path, length) : mt_put_path(record + 4, name);
        end = mt_put_text(end, argument, strnlen(argument, MAX_ARGUMENT_BYTES));
        mt_publish(&writer->ring, record, MT_RECORD_PROGRAM, (size_t)(end - record), step);
    }
    /* Wake the collector, so that it looks at the file before a script can delete it. */
    if (step == MT_LAUNCH_UNFIT)
        mt_ring_doorbell(mt_state.process);
    mt_leave(writer);
}

/* Tells whether a record costs next to nothing. Otherwise it takes a new writer, or a raw fork's adoption. */
static bool has_writer(void) {
    return mt_own_writer && !mt_is_new_child();
}

static __attribute__((noinline)) bool matches_skip(int file, const char *name) {
    char path[PATH_MAX];
    path[mt_path_of(file, path, sizeof path - 1)] = 0;
    for (const char *glob = (const char *)mt_state.config.skip; *glob && file >= 0; glob += strlen(glob) + 1)
        if (mt_glob_matches(glob, path[0] ? path : name))
            return true;
    return false;
}

static bool is_skipped(const struct mt_program *program, const char *name) {
    return mt_state.config.skip[0] && (matches_skip(program->named, name) || matches_skip(program->interpreter, ""));
}

static size_t bytes_of(char *const strings[]) {
    size_t bytes = 0;
    for (; strings && *strings; strings++)
        bytes += sizeof *strings + strlen(*strings) + 1;
    return bytes;
}

/* Tells whether the kernel will take the call's strings with more bytes added. It is better to ask than to try, because
 * a spawn that fails has already done its file actions. */
static bool has_room(const struct mt_call *call, size_t more) {
    enum { MAX_STRING = 128 << 10, MAX_TOTAL = 6 << 20, PATHS = 2 * PATH_MAX };
    struct rlimit stack = {RLIM_INFINITY, RLIM_INFINITY};
    mt_syscall(SYS_prlimit64, 0, RLIMIT_STACK, 0, &stack);
    size_t limit = stack.rlim_cur / 4 < MAX_STRING ? MAX_STRING : stack.rlim_cur / 4;
    size_t arguments = mt_can_read_strings(call->arguments) ? bytes_of(call->arguments) : 0;
    return more < MAX_STRING &&
           arguments + bytes_of(call->variables) + more + PATHS < (limit < MAX_TOTAL ? limit : MAX_TOTAL);
}

/* Decides how the environment must change, and returns what the collector is to be told. */
static enum mt_launch choose_change(struct launch *launch, enum mt_fitness fitness) {
    const struct mt_chosen *chosen = &launch->chosen;
    if (fitness == MT_LOADS && chosen->reach == MT_REACHES)
        return MT_LAUNCH_FOLLOWED;
    if (fitness == MT_LOADS && mt_can_preload()) {
        launch->change = MT_ADD_LIBRARY;
        return MT_LAUNCH_FOLLOWED;
    }
    /* A program that merely ignores the library can still pass it on to its children. */
    if (fitness != MT_IGNORES && chosen->names_library)
        launch->change = MT_REMOVE_LIBRARY;
    return fitness == MT_LOADS ? MT_LAUNCH_NO_LIBRARY : MT_LAUNCH_UNFIT;
}

/* Finds the memory for the change. Returns false if there is none, or if the kernel would refuse the result. */
static bool find_room(struct launch *launch, const struct mt_call *call, size_t stack_bytes) {
    launch->bytes = launch->wraps ? mt_wrap_command(NULL, &launch->chosen, call->arguments[0])
                                  : mt_change_environment(NULL, &launch->chosen, launch->change);
    size_t text_bytes = launch->bytes - (launch->wraps ? 0 : launch->chosen.count * sizeof(char *));
    if (launch->change == MT_ADD_LIBRARY && !has_room(call, text_bytes))
        return false;
    if (launch->bytes <= stack_bytes)
        return true;
    size_t with_strings = launch->bytes + bytes_of(call->variables);
    uintptr_t start = (uintptr_t)mt_map_private(with_strings);
    launch->mapping = (struct mt_range){start, start ? start + with_strings : 0};
    return start != 0;
}

static void announce(struct launch *launch, const struct mt_call *call, const struct mt_program *program,
                     enum mt_launch step) {
    if (step == MT_LAUNCH_FOLLOWED && !has_writer())
        return;
    launch->time = mt_now_ns();
    send(step, launch->time, 0, program, call);
}

/* The program's seccomp filter may kill it for looking at a file, or kill its child for connecting to the collector. So
 * nothing is looked at or changed. */
static void plan_under_filter(struct launch *launch, const struct mt_call *call) {
    if (launch->chosen.reach == MT_ONLY_LISTS || !mt_readable((uintptr_t)call->target.path))
        return;
    if (launch->chosen.reach == MT_REACHES_ANOTHER)
        announce(launch, call, NULL, MT_LAUNCH_ELSEWHERE);
    else
        announce(launch, call, NULL, launch->chosen.names_library ? MT_LAUNCH_FOLLOWED : MT_LAUNCH_FILTERED);
}

/* Decides on a launch, and tells the collector of it. A change gets a mapping if it is larger than stack_bytes. */
static __attribute__((noinline)) void plan(struct launch *launch, const struct mt_call *call, size_t stack_bytes) {
    if (!has_collector() || !mt_read_chosen(&launch->chosen, call->variables))
        return;
    if (mt_load(&mt_has_own_filter)) {
        plan_under_filter(launch, call);
        return;
    }
    mt_remember_library();
    struct mt_program program = mt_open_program(&call->target);
    launch->exists = program.fitness != MT_ABSENT;
    if (launch->exists && launch->chosen.reach == MT_REACHES_ANOTHER) {
        announce(launch, call, &program, MT_LAUNCH_ELSEWHERE);
    } else if (launch->exists && launch->chosen.reach != MT_ONLY_LISTS) {
        enum mt_launch step = choose_change(launch, program.fitness);
        bool is_left_out = launch->chosen.reach != MT_REACHES && is_skipped(&program, call->target.path);
        /* The first shell has already complained by the time that it reads a wrapped command. */
        if (launch->change == MT_ADD_LIBRARY ? is_left_out : launch->wraps)
            launch->change = MT_KEEP;
        if (launch->change != MT_KEEP && !find_room(launch, call, stack_bytes)) {
            launch->change = MT_KEEP;
            step = step == MT_LAUNCH_FOLLOWED ? MT_LAUNCH_NO_ROOM : step;
        }
        if (!is_left_out)
            announce(launch, call, &program, step);
    }
    mt_close_program(&program);
}

static void report(const struct launch *launch, enum mt_launch step, int pid) {
    if (launch->time)
        send(step, launch->time, pid, NULL, NULL);
}

/* A vfork child leaves the mapping to its parent, where a pointer to one of the program's strings would hide its leak.
 * So the mapping gets copies. They all fit, unless another thread has changed a string meanwhile. */
static void copy_strings(const struct launch *launch, char **variables) {
    char *place = (char *)variables + launch->bytes;
    for (char **entry = variables; *entry; entry++) {
        if (mt_within(launch->mapping, (uintptr_t)*entry))
            continue;
        char *end = memccpy(place, *entry, 0, launch->mapping.end - (uintptr_t)place);
        if (!end)
            return;
        *entry = place;
        place = end;
    }
}

static int start_with(struct mt_call *call, char *const variables[]) {
    uint64_t mask = mt_reveal_signals();
    int error = call->start(call, variables);
    mt_resume_sharing(mask);
    return error;
}

/* Makes the call with the environment that was planned. */
static int start(const struct launch *launch, struct mt_call *call) {
    if (launch->change == MT_KEEP)
        return start_with(call, call->variables);
    char *local[launch->mapping.start ? 1 : launch->bytes / sizeof(char *) + 1];
    char **variables = launch->mapping.start ? (char **)launch->mapping.start : local;
    mt_change_environment(variables, &launch->chosen, launch->change);
    if (launch->mapping.start)
        copy_strings(launch, variables);
    int error = start_with(call, variables);
    /* A stale copy of a pointer would hide the leak of a variable. */
    explicit_bzero(local, sizeof local);
    unmap_range(launch->mapping);
    return error;
}

/* Tells whether a call may have failed only because of the change. If so, it begins the launch anew without it. */
static bool must_retry(struct launch *launch, const struct mt_call *call, int error) {
    if (launch->change != MT_ADD_LIBRARY || error != E2BIG)
        return false;
    launch->change = MT_KEEP;
    struct mt_program program = mt_open_program(&call->target);
    announce(launch, call, &program, MT_LAUNCH_NO_ROOM);
    mt_close_program(&program);
    return true;
}

/* The heap is about to go, so this is the last chance to find its leaks. A fork is not scanned: most exist only to run
 * another program, and have no reason to free anything first. */
static void scan_before_exec(const struct mt_call *call) {
    struct mt_process *process = mt_state.process;
    if (!mt_load(&process->scans_before_exec) || mt_state.forked_from || !mt_load(&mt_wiped.allocated))
        return;
    const void *volatile roots[] = {call->target.path, call->arguments, call->variables};
    process->exec_roots[0] = (struct mt_range){(uintptr_t)roots, (uintptr_t)(roots + mt_count(roots))};
    process->exec_roots[1] = call->listed;
    mt_request_exec_scan();
    for (size_t i = 0; i < mt_count(roots); i++)
        roots[i] = NULL;
}

/* Tells the collector of the exec, so that it does not think that the process was killed. */
static int replace_process(const struct launch *launch, struct mt_call *call) {
    bool is_tracked = mt_is_tracked_process();
    /* A vfork child in a new PID namespace has a pid that the collector does not know it by. */
    int pid = is_tracked ? mt_state.pid : mt_syscall(SYS_getppid) != 0 ? mt_getpid() : 0;
    report(launch, MT_LAUNCH_STARTED, pid);
    if (is_tracked) {
        mt_state.process->execed_ns = mt_now_ns();
        mt_store(&mt_state.process->state, MT_STATE_EXECING);
    } else if (has_writer()) {
        /* This is a vfork child, which can use its parent's writer. */
        mt_send_value(MT_RECORD_SPAWN, (uint64_t)mt_getpid());
    }
    left_behind = launch->change == MT_KEEP ? (struct mt_range){0, 0} : launch->mapping;
    int error = start(launch, call);
    left_behind = (struct mt_range){0, 0};
    uint32_t execing = MT_STATE_EXECING;
    if (is_tracked)
        mt_cas(&mt_state.process->state, &execing, MT_STATE_RUNNING);
    report(launch, MT_LAUNCH_FAILED, pid);
    return error;
}

int mt_exec(struct mt_call *call) {
    unmap_range(left_behind);
    left_behind = (struct mt_range){0, 0};
    bool holds_off_scans = mt_hold_off_scans();
    struct launch launch = {.change = MT_KEEP};
    plan(&launch, call, MAX_STACK_BYTES);
    if (holds_off_scans && launch.exists)
        scan_before_exec(call);
    int error = replace_process(&launch, call);
    if (must_retry(&launch, call, error))
        error = replace_process(&launch, call);
    if (holds_off_scans)
        mt_allow_scans();
    return error;
}

static int spawn_child(const struct launch *launch, struct mt_call *call) {
    int error = start(launch, call);
    report(launch, error ? MT_LAUNCH_FAILED : MT_LAUNCH_STARTED, error ? 0 : call->child);
    if (!error)
        mt_send_value(MT_RECORD_SPAWN, (uint64_t)call->child);
    return error;
}

int mt_spawn(struct mt_call *call) {
    struct launch launch = {.change = MT_KEEP};
    plan(&launch, call, MAX_STACK_BYTES);
    int error = spawn_child(&launch, call);
    return must_retry(&launch, call, error) ? spawn_child(&launch, call) : error;
}

struct mt_shell mt_before_shell(const char *command) {
    struct mt_shell shell = {.command = command};
    if (!mt_readable((uintptr_t)command))
        return (struct mt_shell){.command = command, .signal_mask = mt_reveal_signals()};
    char *const arguments[] = {(char *)command, NULL};
    struct mt_call call = {
        .target = {.directory = AT_FDCWD, .path = MT_SHELL}, .arguments = arguments, .variables = environ};
    /* Another thread could see a changed `environ`, so then the command gets the library in, by a second shell. */
    struct launch launch = {.change = MT_KEEP, .wraps = !mt_is_single_threaded()};
    plan(&launch, &call, 0);
    report(&launch, MT_LAUNCH_STARTED, 0);
    shell.signal_mask = mt_reveal_signals();
    if (launch.change == MT_KEEP)
        return shell;
    shell.memory = launch.mapping;
    void *memory = (void *)launch.mapping.start;
    if (launch.wraps) {
        mt_wrap_command(memory, &launch.chosen, command);
        shell.command = memory;
    } else {
        mt_change_environment(memory, &launch.chosen, launch.change);
        shell.variables = environ;
        environ = memory;
    }
    return shell;
}

void mt_after_shell(const struct mt_shell *shell) {
    mt_resume_sharing(shell->signal_mask);
    if (shell->memory.start && (uintptr_t)environ == shell->memory.start)
        environ = shell->variables;
    unmap_range(shell->memory);
}

void mt_before_signal(int pid, int number) {
    /* A task from a bare clone must not use the writer of the thread whose TLS it shares. */
    if (number != 0 && mt_is_on() && has_writer() && pid != mt_state.pid && mt_gettid() == mt_recorded_tid())
        send(MT_LAUNCH_SIGNALLED, mt_now_ns(), pid, NULL, NULL);
}

/* The hidden variables are needed until the library has started. */
__attribute__((constructor)) static void construct(void) {
    if (mt_is_tracking())
        mt_remember_library();
    mt_erase_hidden(mt_was_followed() && mt_is_single_threaded());
}
