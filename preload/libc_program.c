#include "libc_program.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/prctl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "libc_environment.h"
#include "libc_modules.h"
#include "sys_decimal.h"

/* The kernel's limits on a #! line and on a chain of scripts. */
enum { LINE_BYTES = 256, MAX_INTERPRETERS = 5 };

#define DESCRIPTORS "/proc/thread-self/fd/"

static void close_if_open(int descriptor) {
    if (descriptor >= 0)
        mt_syscall(SYS_close, descriptor);
}

/* The kernel makes each part of a path in /proc as it is first used, so the main thread takes the shorter one. */
static const char *link_of(int descriptor, char link[static sizeof DESCRIPTORS + MT_DECIMAL_BYTES]) {
    char digits[MT_DECIMAL_BYTES];
    const char *directory = mt_gettid() == mt_getpid() ? "/proc/self/fd/" : DESCRIPTORS;
    strcpy(stpcpy(link, directory), mt_decimal((uint32_t)descriptor, digits));
    return link;
}

size_t mt_path_of(int descriptor, char *path, size_t capacity) {
    char link[sizeof DESCRIPTORS + MT_DECIMAL_BYTES];
    long length = descriptor < 0 ? 0 : mt_readlink(link_of(descriptor, link), path, capacity);
    return length > 0 ? (size_t)length : 0;
}

/* Returns a descriptor, or -ENOENT if the kernel would not run the file, or another error if it cannot be opened. */
static int open_executable(int directory, const char *path, struct stat *status) {
    if (mt_syscall(SYS_newfstatat, directory, path, status, 0) < 0 || !S_ISREG(status->st_mode) ||
        mt_syscall(SYS_faccessat, directory, path, X_OK) == -EACCES)
        return -ENOENT;
    long file = mt_syscall(SYS_openat, directory, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return (int)(file == -EACCES ? mt_syscall(SYS_openat, directory, path, O_PATH | O_CLOEXEC) : file);
}

/* The program's own descriptor may not be open for reading, so the file is opened anew if that is possible. */
static int open_descriptor(int descriptor, struct stat *status) {
    char link[sizeof DESCRIPTORS + MT_DECIMAL_BYTES];
    int file = open_executable(AT_FDCWD, link_of(descriptor, link), status);
    if (file != -ENOENT || mt_syscall(SYS_fstat, descriptor, status) < 0 || !S_ISREG(status->st_mode))
        return file;
    return (int)mt_syscall(SYS_fcntl, descriptor, F_DUPFD_CLOEXEC, 0);
}

static int open_in_path(int directory, const char *name, struct stat *status) {
    const char *list = mt_value_in(environ, "PATH");
    size_t name_length = strnlen(name, NAME_MAX + 1);
    for (list = list ? list : "/bin:/usr/bin"; name_length <= NAME_MAX; list++) {
        size_t length = strcspn(list, ":");
        if (length < PATH_MAX) {
            char path[length + name_length + 2], *end = mempcpy(path, list, length);
            strcpy(length ? stpcpy(end, "/") : end, name);
            int file = open_executable(directory, path, status);
            if (file != -ENOENT)
                return file;
        }
        list += length;
        if (!*list)
            break;
    }
    return -ENOENT;
}

/* Returns the working directory that a spawn's child will have: a new descriptor, or AT_FDCWD. */
static int open_directory(const posix_spawn_file_actions_t *actions) {
    /* glibc's struct __spawn_action. It is private, but its kinds have only ever been added to. */
    enum { CHDIR = 3, FCHDIR = 4 };
    const struct action {
        int kind;
        union {
            const char *path;
            int descriptor;
            uint64_t largest[3];
        };
    } *list = actions ? (const void *)actions->__actions : NULL;
    int directory = AT_FDCWD;
    for (int i = 0; list && i < actions->__used; i++) {
        if (list[i].kind != CHDIR && list[i].kind != FCHDIR)
            continue;
        int before = directory;
        directory = list[i].kind == CHDIR ? (int)mt_syscall(SYS_openat, before, list[i].path, O_PATH | O_CLOEXEC)
                                          : (int)mt_syscall(SYS_openat, list[i].descriptor, ".", O_PATH | O_CLOEXEC);
        close_if_open(before);
    }
    return directory;
}

/* Tells whether the loader would run in its secure mode, in which it ignores LD_PRELOAD. */
static bool is_privileged(int file, const struct stat *status) {
    uid_t user = (uid_t)mt_syscall(SYS_getuid), effective_user = (uid_t)mt_syscall(SYS_geteuid);
    gid_t group = (gid_t)mt_syscall(SYS_getgid), effective_group = (gid_t)mt_syscall(SYS_getegid);
    if (user != effective_user || group != effective_group)
        return true;
    bool changes_ids = (status->st_mode & S_ISUID && status->st_uid != user) ||
                       (status->st_mode & S_ISGID && status->st_mode & S_IXGRP && status->st_gid != group);
    bool gains = (changes_ids && mt_syscall(SYS_prctl, PR_GET_NO_NEW_PRIVS) != 1) ||
                 (user != 0 && mt_syscall(SYS_fgetxattr, file, "security.capability") > 0);
    struct statfs mount = {0};
    return gains && (mt_syscall(SYS_fstatfs, file, &mount) < 0 || !(mount.f_flags & ST_NOSUID));
}

/* Two kinds of program have no loader and preload all the same: the loader itself, and Valgrind's tools, which start
 * one for the program that they run. */
static bool is_loader(int file) {
    char path[2 * LINE_BYTES];
    path[mt_path_of(file, path, sizeof path - 1)] = 0;
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    return strncmp(name, "ld-linux", 8) == 0 || strncmp(name, "ld-2.", 5) == 0 ||
           (strstr(path, "valgrind") && strstr(name, "64-linux"));
}

/* A library that is built with glibc 2.34 or newer needs that version, and an older loader ends the program over it.
 * Such a loader is known by its name, which links to a file ld-2.N.so. */
static bool is_too_old(const char *loader) {
    char target[LINE_BYTES] = "";
    mt_readlink(loader, target, sizeof target - 1);
    const char *path = target[0] ? target : loader, *slash = strrchr(path, '/');
    return __GLIBC_PREREQ(2, 34) && strncmp(slash ? slash + 1 : path, "ld-2.", 5) == 0;
}

/* `start` holds the file's first bytes, and is overwritten. */
static enum mt_fitness judge_elf(int file, char start[static LINE_BYTES]) {
    ElfW(Ehdr) header;
    memcpy(&header, start, sizeof header);
    const ElfW(Ehdr) *own = (const void *)mt_this_library()->l_addr;
    if (header.e_ident[EI_CLASS] != own->e_ident[EI_CLASS] || header.e_machine != own->e_machine)
        return MT_COMPLAINS;
    for (size_t i = 0; i < header.e_phnum; i++) {
        ElfW(Phdr) segment = {0};
        size_t offset = header.e_phoff + i * sizeof segment;
        if (offset <= LINE_BYTES - sizeof segment)
            memcpy(&segment, start + offset, sizeof segment);
        else if (mt_syscall(SYS_pread64, file, &segment, sizeof segment, offset) <= 0)
            break;
        if (segment.p_type != PT_INTERP)
            continue;
        start[LINE_BYTES - 1] = 0;
        mt_syscall(SYS_pread64, file, start, LINE_BYTES - 1, segment.p_offset);
        return strstr(start, "ld-musl-") ? MT_IGNORES : is_too_old(start) ? MT_COMPLAINS : MT_LOADS;
    }
    return is_loader(file) ? MT_LOADS : MT_IGNORES;
}

/* Follows #! lines from the file that was named. A file that cannot be read is taken for an ordinary program. */
static enum mt_fitness judge(struct mt_program *program, int directory, struct stat *status) {
    for (int file = program->named, hops = 0; hops <= MAX_INTERPRETERS; hops++) {
        char start[LINE_BYTES + 1] = "";
        if (file == -ENOENT)
            break;
        if (file < 0)
            return MT_LOADS;
        bool is_read = mt_syscall(SYS_pread64, file, start, LINE_BYTES, 0) >= 0;
        if (!is_read || memcmp(start, ELFMAG, SELFMAG) == 0) {
            enum mt_fitness fitness = is_read ? judge_elf(file, start) : MT_LOADS;
            return fitness == MT_LOADS && is_privileged(file, status) ? MT_IGNORES : fitness;
        }
        /* The shell runs a script that has no #! line, if anything does. */
        char *interpreter = start + 2 + strspn(start + 2, " \t");
        interpreter[strcspn(interpreter, " \t\n")] = 0;
        bool names_one = start[0] == '#' && start[1] == '!' && *interpreter;
        close_if_open(program->interpreter);
        file = program->interpreter = open_executable(directory, names_one ? interpreter : MT_SHELL, status);
    }
    return MT_ABSENT;
}

struct mt_program mt_open_program(const struct mt_target *target) {
    struct mt_program program = {MT_ABSENT, -1, -1};
    if (!mt_readable((uintptr_t)target->path))
        return program;
    struct stat status;
    int working = open_directory(target->actions);
    if (!target->path[0])
        program.named = target->directory < 0 ? -ENOENT : open_descriptor(target->directory, &status);
    else if (target->searches && !strchr(target->path, '/'))
        program.named = open_in_path(working, target->path, &status);
    else
        program.named = open_executable(target->actions ? working : target->directory, target->path, &status);
    program.fitness = judge(&program, working, &status);
    close_if_open(working);
    return program;
}

void mt_close_program(struct mt_program *program) {
    close_if_open(program->named);
    close_if_open(program->interpreter);
    program->named = program->interpreter = -1;
}
