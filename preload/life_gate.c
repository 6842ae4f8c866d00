#include "life_gate.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "libc_environment.h"
#include "sys.h"

/* Tells whether a variable's value matches a pattern, whatever its case and the spaces around it. */
static bool is_set_to(const char *name, const char *pattern) {
    const char *value = mt_getenv(name);
    if (!value)
        return false;
    char word[16] = "";
    size_t length = 0;
    for (; *value && length < sizeof word - 1; value++)
        if (*value != ' ')
            word[length++] = *value;
    return fnmatch(pattern, word, FNM_CASEFOLD) == 0;
}

bool mt_could_fail_on_leaks(void) {
    if (is_set_to("MEMTRACK_ERROR_EXITCODE", "0"))
        return false;
    static const char *const on[] = {"1", "true", "yes", "on"};
    for (size_t i = 0; i < mt_count(on); i++)
        if (is_set_to("MEMTRACK_STRICT", on[i]))
            return true;
    if (mt_getenv("MEMTRACK_FAIL_ON"))
        return !is_set_to("MEMTRACK_FAIL_ON", "none");
    return !mt_getenv("MEMTRACK_SAMPLE") || is_set_to("MEMTRACK_SAMPLE", "1") || is_set_to("MEMTRACK_SAMPLE", "1b");
}

/* Returns what follows a directory in a path, which is empty for the directory itself. It is NULL for any other path.
 */
static const char *below(const char *directory, const char *path) {
    size_t length = strcmp(directory, "/") == 0 ? 0 : strlen(directory);
    return strncmp(path, directory, length) == 0 && (path[length] == '/' || !path[length]) ? path + length : NULL;
}

/* Unless a glob starts with a star, the part before its wildcards is a path, which may be relative or have links. */
static bool matches(char *glob, const char *path) {
    if (glob[0] == '*')
        return fnmatch(glob, path, 0) == 0;
    char literal[PATH_MAX], *wildcard = strpbrk(glob, "*?[\\");
    if (!wildcard)
        return realpath(glob, literal) && below(literal, path);
    char *slash = memrchr(glob, '/', (size_t)(wildcard - glob));
    if (slash)
        *slash = 0;
    const char *directory = !slash ? "." : slash == glob ? "/" : glob;
    const char *rest = realpath(directory, literal) ? below(literal, path) : NULL;
    return rest && *rest && fnmatch(slash ? slash + 1 : glob, rest + 1, 0) == 0;
}

static bool matches_any(const char *globs, const char *path) {
    while (globs && *globs) {
        char glob[PATH_MAX] = "";
        size_t length = strcspn(globs, ",");
        if (length && length < sizeof glob && matches(memcpy(glob, globs, length), path))
            return true;
        globs += length + strspn(globs + length, ",");
    }
    return false;
}

static bool has_mark(const char *directory, size_t length, const char *mark) {
    char path[PATH_MAX + 32];
    struct stat unused;
    memcpy(mempcpy(path, directory, length), mark, strlen(mark) + 1);
    return mt_stat(path, &unused) == 0;
}

/* Tells whether packages put files at a path below a prefix. The user's own work may lie in a prefix too. */
static bool is_installed(const char *relative) {
    static const char directories[] = "/bin/sbin/lib/lib32/lib64/libexec/include/share/opt/etc/usr/pkgs/envs/condabin"
                                      "/compiler_compat/targets/nvvm/go/jre/plugins/";
    size_t length = strcspn(relative, "/");
    for (const char *name = directories + 1; *name; name += strcspn(name, "/") + 1)
        if (strncmp(name, relative, length) == 0 && name[length] == '/')
            return true;
    return memmem(relative, length, "-conda", 6) && memmem(relative, length, "-linux-", 7);
}

static bool is_packaged(const char *path) {
    for (size_t end = strlen(path) - 1; end > 0; end--) {
        bool is_prefix =
            path[end] == '/' && (has_mark(path, end, "/conda-meta/") ||
                                 (strstr(path, "/Cellar/") && has_mark(path, end, "/INSTALL_RECEIPT.json")));
        if (is_prefix)
            return is_installed(path + end + 1);
    }
    return false;
}

static bool is_system(const char *path) {
    static const char *const directories[] = {
        "/usr",
        "/bin",
        "/sbin",
        "/lib",
        "/lib32",
        "/lib64",
        "/libx32",
        "/libexec",
        "/nix/store",
        "/gnu/store",
        "/home/linuxbrew",
        "/opt/homebrew",
        "/snap",
        "/var/lib/snapd/snap",
        "/opt/rh",
        "/opt/hostedtoolcache",
    };
    if (!below("/usr/local", path) && !below("/usr/src", path))
        for (size_t i = 0; i < mt_count(directories); i++)
            if (below(directories[i], path))
                return true;
    return strstr(path, "/.linuxbrew/") || is_packaged(path);
}

bool mt_is_own_program(const char *real_path) {
    if (matches_any(mt_getenv("MEMTRACK_SKIP"), real_path))
        return false;
    const char *only = mt_getenv("MEMTRACK_ONLY");
    return only ? matches_any(only, real_path) : !is_system(real_path);
}
