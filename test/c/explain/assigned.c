#include "cases.h"

/* Optimised code has no instruction for this assignment. */
static APART void cleared(void) {
    char *text = strdup("cleared");
    puts(text);
    text = NULL; // cleared: overwritten text
    puts("done");
    use(text);
}

struct parser {
    char *buffer;
};

APART void parser_reset(struct parser *parser) {
    parser->buffer = NULL; // by_callee: overwritten parser->buffer
    use(parser);
}

static APART void by_callee(void) {
    struct parser state = {strdup("buffer")};
    use(&state);
    parser_reset(&state);
    use(NULL);
}

MAIN(CASE(cleared), CASE(by_callee))
