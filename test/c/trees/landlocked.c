// Usage: landlocked PROGRAM
//
// Starts a program with no variables, after Landlock has forbidden reading any file but it and the system's. Prints
// nothing if the kernel has no Landlock.
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdint.h>
#include <sys/prctl.h>

#include "common.h"

// Old headers lack these.
enum { CREATE_RULESET = 444, ADD_RULE = 445, RESTRICT_SELF = 446, PATH_BENEATH = 1, READ_FILE = 4 };

int main(int argc, char **argv) {
    CHECK(argc == 2);
    long rules = syscall(CREATE_RULESET, &(uint64_t){READ_FILE}, sizeof(uint64_t), 0);
    if (rules < 0)
        return 0;
    const char *allowed[] = {argv[1], "/usr", "/lib", "/lib64", "/etc"};
    for (size_t i = 0; i < sizeof allowed / sizeof *allowed; i++) {
        struct {
            uint64_t access;
            int file;
        } rule = {READ_FILE, open(allowed[i], O_PATH | O_CLOEXEC)};
        CHECK(rule.file < 0 || syscall(ADD_RULE, rules, PATH_BENEATH, &rule, 0) == 0);
    }
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && syscall(RESTRICT_SELF, rules, 0) == 0);
    return execle(argv[1], argv[1], NULL, (char *[]){NULL});
}
