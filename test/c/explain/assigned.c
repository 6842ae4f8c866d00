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

APART void text_reset(char **out) {
    *out = NULL; // by_out: overwritten *out
    use(out);
}

static APART void by_out(void) {
    char *text = strdup("text");
    use(&text);
    text_reset(&text);
    use(NULL);
}

struct reader {
    char *volatile start, *volatile top;
    char rest[16384];
};

/* Optimised code makes this a tail call. */
APART void reader_wipe(struct reader *reader) {
    memset(reader, 0, sizeof *reader); // by_memset: overwritten reader->start
}

static APART void by_memset(void) {
    struct reader state;
    state.start = strdup("start");
    use(&state);
    reader_wipe(&state);
    use(&state);
}

APART void reader_open(struct reader *reader) {
    reader->start = strdup("start");
    reader->top = reader->start;
}

APART void reader_reset(struct reader *reader) {
    reader->start = NULL, reader->top = NULL; // two_members: overwritten reader->start
    use(reader);
}

static APART void two_members(void) {
    struct reader state;
    reader_open(&state);
    reader_reset(&state);
    use(NULL);
}

static APART void in_block(void) {
    struct reader *reader = malloc(sizeof *reader);
    reader_open(reader);
    reader->start = NULL, reader->top = NULL; // in_block: overwritten reader->start
    use(reader);
    free(reader);
}

MAIN(CASE(cleared), CASE(by_callee), CASE(by_out), CASE(by_memset), CASE(two_members), CASE(in_block))
