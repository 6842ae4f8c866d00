/* Five blocks are alive at once and lost in different ways, which is one more than there are watchpoints. */
#include "cases.h"

struct account {
    char *name, *address;
};

char *last_error;

APART int update(struct account *account) {
    char *draft = malloc(30);
    use(draft);
    last_error = NULL; // together: overwritten last_error
    use(strdup("note")); // together: discarded strdup()
    free(account); // together: holder-freed
    if (yes)
        return 1; // together: out-of-scope draft
    free(draft);
    return 0;
}

static void together(void) {
    struct account *account = malloc(sizeof *account);
    account->name = malloc(10);
    account->address = malloc(20);
    last_error = malloc(40);
    no = update(account);
}

MAIN(CASE(together))
