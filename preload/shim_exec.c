/* The interposed functions that start a program. */
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <unistd.h>

#include "libc_next.h"
#include "life_fork.h"
#include "life_request.h"
#include "record_writer.h"

#define DEFINE_EXEC(name, program, parameters, arguments)                                                              \
    MT_EXPORT int name parameters {                                                                                    \
        bool holds_off_scans = mt_hold_off_scans();                                                                    \
        mt_before_exec(program);                                                                                       \
        int result = MT_NEXT(name) arguments;                                                                          \
        mt_after_failed_exec();                                                                                        \
        if (holds_off_scans)                                                                                           \
            mt_allow_scans();                                                                                          \
        return result;                                                                                                 \
    }
DEFINE_EXEC(execve, path, (const char *path, char *const argv[], char *const envp[]), (path, argv, envp))
DEFINE_EXEC(execv, path, (const char *path, char *const argv[]), (path, argv))
DEFINE_EXEC(execvp, file, (const char *file, char *const argv[]), (file, argv))
DEFINE_EXEC(execvpe, file, (const char *file, char *const argv[], char *const envp[]), (file, argv, envp))
DEFINE_EXEC(fexecve, NULL, (int file, char *const argv[], char *const envp[]), (file, argv, envp))
DEFINE_EXEC(execveat, directory == AT_FDCWD ? path : NULL,
            (int directory, const char *path, char *const argv[], char *const envp[], int flags),
            (directory, path, argv, envp, flags))

#define DEFINE_EXEC_LIST(name, call)                                                                                   \
    MT_EXPORT int name(const char *path, const char *first, ...) {                                                     \
        va_list more;                                                                                                  \
        size_t count = 1;                                                                                              \
        for (va_start(more, first); va_arg(more, char *);)                                                             \
            count++;                                                                                                   \
        va_end(more);                                                                                                  \
        char *argv[count + 1];                                                                                         \
        argv[0] = (char *)first;                                                                                       \
        va_start(more, first);                                                                                         \
        for (size_t i = 1; i <= count; i++)                                                                            \
            argv[i] = va_arg(more, char *);                                                                            \
        int result = call;                                                                                             \
        va_end(more);                                                                                                  \
        return result;                                                                                                 \
    }
DEFINE_EXEC_LIST(execl, execv(path, argv))
DEFINE_EXEC_LIST(execlp, execvp(path, argv))
DEFINE_EXEC_LIST(execle, execve(path, argv, va_arg(more, char **)))

#define DEFINE_SPAWN(name)                                                                                             \
    MT_EXPORT int name(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,                        \
                       const posix_spawnattr_t *attributes, char *const argv[], char *const envp[]) {                  \
        pid_t unwanted, *child = pid ? pid : &unwanted;                                                                \
        mt_send_program(path);                                                                                         \
        int error = MT_NEXT(name)(child, path, actions, attributes, argv, envp);                                       \
        if (!error)                                                                                                    \
            mt_send_value(MT_RECORD_SPAWN, (uint64_t)*child);                                                          \
        return error;                                                                                                  \
    }
DEFINE_SPAWN(posix_spawn)
DEFINE_SPAWN(posix_spawnp)
