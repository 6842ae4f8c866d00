/* Finds Unity, Check and cmocka, and sends the calls that mark their cases past this library. Only entries in the
 * framework's table of imports change, and each call goes on to libc as it was made. */
#include "hook_cases_frameworks.h"

#include <setjmp.h>
#include <string.h>

#include "libc_rebind.h"

/* A shared library exports the symbols before EXPORTED. Those after it tell a framework's calls from those of the tests
 * beside it. Unity's runners are the functions that run one test each: its own, that of its fixtures, and the one that
 * its generator writes. */
enum {
    UNITY,
    UNITY_RUNNER,
    UNITY_FIXTURE_RUNNER,
    CHECK_VERSION,
    CMOCKA,
    EXPORTED,
    UNITY_GENERATED_RUNNER = EXPORTED,
    CHECK_JUMP,
    CMOCKA_PHASE,
    SYMBOLS
};
static const int unity_runners[] = {UNITY_RUNNER, UNITY_FIXTURE_RUNNER, UNITY_GENERATED_RUNNER};

static struct mt_range unity, unity_runner_code[mt_count(unity_runners)], check_code, check_jump, cmocka_code;
static int check_version;
static void *next_setjmp, *next_setpgid, *next_signal, *next_sysv_signal;

static bool is_called_from(struct mt_range code, struct mt_caller *caller) {
    return mt_may_name_cases() && mt_find_caller(caller) && mt_within(code, caller->pc);
}

static bool is_in_unity_runner(uintptr_t pc) {
    for (size_t i = 0; i < mt_count(unity_runner_code); i++)
        if (mt_within(unity_runner_code[i], pc))
            return true;
    return false;
}

static __attribute__((used)) void *choose_setjmp(uintptr_t buffer) {
    struct mt_caller caller;
    if (mt_within(unity, buffer)) {
        if (mt_may_name_cases() && mt_find_caller(&caller))
            mt_on_unity_setjmp(&caller, unity.start, is_in_unity_runner(caller.pc));
    } else if (mt_within(check_jump, buffer) && is_called_from(check_code, &caller)) {
        mt_on_check_setjmp(&caller, check_version);
    }
    return next_setjmp;
}

static __attribute__((used)) void *choose_setpgid(int pid, int group) {
    struct mt_caller caller;
    if (!pid && !group && mt_state.forked_from && is_called_from(check_code, &caller))
        mt_on_check_child(&caller, check_version);
    return next_setpgid;
}

static void note_signal(int number, uintptr_t handler) {
    struct mt_caller caller;
    if (number == SIGSEGV && is_called_from(cmocka_code, &caller))
        mt_on_cmocka_signal(&caller, handler);
}

static __attribute__((used)) void *choose_signal(int number, uintptr_t handler) {
    note_signal(number, handler);
    return next_signal;
}

/* This is what signal means in a strict dialect of C. */
static __attribute__((used)) void *choose_sysv_signal(int number, uintptr_t handler) {
    note_signal(number, handler);
    return next_sysv_signal;
}

MT_EXTERN void mt_watched_setjmp(void), mt_watched_setpgid(void), mt_watched_signal(void), mt_watched_sysv_signal(void);
MT_DEFINE_FORWARDER(mt_watched_setjmp, choose_setjmp);
MT_DEFINE_FORWARDER(mt_watched_setpgid, choose_setpgid);
MT_DEFINE_FORWARDER(mt_watched_signal, choose_signal);
MT_DEFINE_FORWARDER(mt_watched_sysv_signal, choose_sysv_signal);

static void watch(const struct link_map *user, const char *name, void (*forwarder)(void), void **next) {
    *next = mt_find_symbol(mt_executable(), name).address;
    if (*next)
        mt_redirect_import(user, name, forwarder);
}

static void watch_unity(const struct link_map *module, struct mt_range storage) {
    /* The executable may have a copy of the library's variable, which is then the one in use. It may also have a runner
     * of its own. */
    unity = unity.end ? unity : storage;
    watch(module, "_setjmp", mt_watched_setjmp, &next_setjmp);
    watch(mt_executable(), "_setjmp", mt_watched_setjmp, &next_setjmp);
}

static void watch_check(const struct link_map *module, const struct mt_wanted_symbol *symbols) {
    check_version = mt_peek_int(&(struct mt_peeker){0}, symbols[CHECK_VERSION].range.start, 0);
    check_code = mt_range_of(module);
    check_jump = symbols[CHECK_JUMP].range.end ? symbols[CHECK_JUMP].range : check_code;
    watch(module, "_setjmp", mt_watched_setjmp, &next_setjmp);
    watch(module, "setpgid", mt_watched_setpgid, &next_setpgid);
}

static void watch_cmocka(const struct link_map *module, const struct mt_wanted_symbol *symbols) {
    cmocka_code = symbols[CMOCKA_PHASE].range.end ? symbols[CMOCKA_PHASE].range : mt_range_of(module);
    watch(module, "signal", mt_watched_signal, &next_signal);
    watch(module, "__sysv_signal", mt_watched_sysv_signal, &next_sysv_signal);
}

static bool is_setjmp(const char *name) {
    return name[0] == '_' && (strcmp(name, "_setjmp") == 0 || strcmp(name, "__sigsetjmp") == 0);
}

/* All three leave a failed test by longjmp, and keep the buffer for that in a variable. */
static bool has_linked_framework(const struct link_map *executable) {
    struct mt_wanted_symbol buffers[] = {
        {.name = "Unity"},
        {.name = "error_jmp_buffer"},
        {.name = "global_run_test_env"},
    };
    return mt_find_import(executable, is_setjmp) &&
           mt_file_has_variable(executable, buffers, mt_count(buffers), sizeof(jmp_buf));
}

void mt_watch_c_frameworks(void) {
    for (const struct link_map *module = mt_executable(); module && mt_may_name_cases(); module = module->l_next) {
        struct mt_wanted_symbol symbols[SYMBOLS] = {
            [UNITY] = {.name = "Unity"},
            [UNITY_RUNNER] = {.name = "UnityDefaultTestRun"},
            [UNITY_FIXTURE_RUNNER] = {.name = "UnityTestRunner"},
            [UNITY_GENERATED_RUNNER] = {.name = "run_test"},
            [CHECK_VERSION] = {.name = "check_minor_version"},
            [CMOCKA] = {.name = "_cmocka_run_group_tests"},
            [CHECK_JUMP] = {.name = "error_jmp_buffer"},
            [CMOCKA_PHASE] = {.name = "cmocka_run_one_test_or_fixture"},
        };
        bool is_exported = mt_find_exported(module, symbols, EXPORTED);
        if (is_exported || (module == mt_executable() && has_linked_framework(module)))
            mt_find_in_file(module, symbols, SYMBOLS);
        for (size_t i = 0; i < mt_count(unity_runners); i++)
            if (!unity_runner_code[i].end)
                unity_runner_code[i] = symbols[unity_runners[i]].range;
        if (symbols[UNITY].range.end)
            watch_unity(module, symbols[UNITY].range);
        if (symbols[CHECK_VERSION].range.end || symbols[CHECK_JUMP].range.end)
            watch_check(module, symbols);
        if (symbols[CMOCKA].range.end || symbols[CMOCKA_PHASE].range.end)
            watch_cmocka(module, symbols);
    }
}
