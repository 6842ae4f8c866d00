// Takes a pattern and some texts, and prints 1 or 0 for each text.
#include <stdio.h>

#include "../../../preload/sys_glob.h"

int main(int argc, char **argv) {
    for (int i = 2; i < argc; i++)
        putchar(mt_glob_matches(argv[1], argv[i]) ? '1' : '0');
    return 0;
}
