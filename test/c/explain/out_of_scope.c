#include <setjmp.h>

#include "cases.h"

static jmp_buf recovery;

APART int check(int step) {
    use(NULL);
    return step == 2 * yes;
}

APART int load(void) {
    char *text = malloc(24);
    use(text);
    if (check(1)) {
        free(text);
        return -1;
    }
    if (check(2))
        return -2; // early_return: out-of-scope text
    use(text);
    free(text);
    return 0;
}

static void early_return(void) {
    yes = load();
}

static void closing_brace(void) {
    char *text = malloc(24);
    use(text);
    check(1);
    yes = 1;
} // closing_brace: out-of-scope text

APART int consume(char *name) {
    if (check(2))
        return 1; // parameter: out-of-scope name
    free(name);
    return 0;
}

static void parameter(void) {
    yes = consume(strdup("name"));
}

static inline __attribute__((always_inline)) int parse(void) {
    char *token = malloc(24);
    use(token);
    if (check(2))
        return 7; // inlined: out-of-scope token
    check(3);
    free(token);
    return 0;
}

static void inlined(void) {
    yes = parse();
    check(4);
    yes = 1;
}

APART int descend(int depth) {
    char *level = malloc(depth == 3 ? 24 : 8);
    use(level);
    int below = depth < 6 ? descend(depth + 1) : 0;
    if (depth == 3)
        return below + check(1); // recursive: out-of-scope level
    free(level);
    return below;
}

static void recursive(void) {
    no = descend(0);
}

/* The outermost call has the block, and there are far more calls below it than a trail may stop for. */
APART long count_paths(int depth) {
    char *note = depth == 22 ? malloc(24) : NULL;
    long paths = depth ? count_paths(depth - 1) + count_paths(depth - yes) : 1;
    use(note);
    if (paths > 3000000)
        return paths + check(1); // deep_recursion: out-of-scope
    free(note);
    return paths;
}

static void deep_recursion(void) {
    no = count_paths(22) == 0;
}

APART void fail(void) {
    longjmp(recovery, 1); // long_jump: out-of-scope text
}

APART void attempt(void) {
    char *text = malloc(24);
    use(text);
    if (yes)
        fail();
    free(text);
}

static void long_jump(void) {
    if (!setjmp(recovery))
        attempt();
}

struct buffer {
    size_t length;
    char *data;
};

APART void reserve(struct buffer *buffer) {
    buffer->data = malloc(24);
    use(buffer);
}

APART int print(void) {
    struct buffer buffer = {0};
    reserve(&buffer);
    if (check(2))
        return -1; // in_struct: out-of-scope buffer.data
    free(buffer.data);
    return 0;
}

static void in_struct(void) {
    yes = print();
}

struct token {
    size_t kind, start, end, line;
};

APART void scan_word(void) {
    char *volatile words[4];
    words[0] = words[1] = words[2] = words[3] = malloc(24);
    use(words[0]);
} // left_on_stack: out-of-scope

/* Its variable lies where the other function's did, and is filled in only bit by bit. */
APART void scan_number(void) {
    struct token token;
    token.kind = 1;
    use(&token);
    token.start = token.end = token.line = 0;
    use(&token);
}

static void left_on_stack(void) {
    scan_word();
    scan_number();
    yes = 1;
}

char *shared;

APART int take_over(void) {
    char *old = shared;
    shared = NULL;
    if (check(2))
        return -1; // taken_over: out-of-scope old
    free(old);
    return 0;
}

static void taken_over(void) {
    shared = malloc(24);
    yes = take_over();
}

APART int handle(int request) {
    char *reply = malloc(24);
    use(reply);
    if (request == 3217)
        return check(1); // one_of_thousands: out-of-scope reply
    free(reply);
    return 0;
}

static void one_of_thousands(void) {
    for (int i = 0; i < 5000; i++)
        no = handle(i);
}

MAIN(CASE(early_return), CASE(closing_brace), CASE(parameter), CASE(inlined), CASE(recursive), CASE(long_jump),
     CASE(deep_recursion), CASE(left_on_stack), CASE(in_struct), CASE(taken_over), CASE(one_of_thousands))
