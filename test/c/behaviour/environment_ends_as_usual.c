// setproctitle takes the last variable for the end of the strings that follow argv, and runtimes find the auxiliary
// vector after the environment.
// expect: none
#include <elf.h>
#include <stdio.h>

int main(int argc, char **argv, char **envp)
{
    while (envp[1])
        envp++;
    if (*envp < argv[argc - 1] || *envp - argv[0] > 1 << 22)
        return puts("the last variable is elsewhere");
    for (const Elf64_auxv_t *entry = (void *)(envp + 2); entry->a_type != AT_NULL; entry++)
        if (entry->a_type == AT_PAGESZ)
            return puts("ok") < 0;
    return puts("there is no auxiliary vector");
}
