// Each function is run once for each way out of it. A comment such as "way 2" marks the return of that run.
#include "probe.h"

#define NOINLINE __attribute__((noinline))
#define CHECK(condition)                                                                                               \
    do {                                                                                                               \
        if (!(condition))                                                                                              \
            return -1;                                                                                                 \
    } while (0)

int counter;

NOINLINE int same_results(int way)
{
    probe_return();
    if (opaque(way) == 0)
        return -1; // way 0
    use("a");
    if (opaque(way) == 1)
        return -1; // way 1
    if (opaque(way) == 2) {
        use("b");
        return -1; // way 2
    }
    use("c");
    return 0; // way 3
} // clang may merge the returns

NOINLINE void no_result(int way)
{
    probe_return();
    if (opaque(way) == 0)
        return; // way 0
    use("a");
    if (opaque(way) == 1) return; // way 1
    if (opaque(way) == 2) {
        use("b");
        return; // way 2
    }
    counter++;
} // way 3

NOINLINE char *with_gotos(int way)
{
    char *text = object();
    probe_return();
    if (opaque(way) == 0)
        goto fail;
    if (opaque(way) == 1)
        return 0; // way 1
    if (opaque(way) == 2)
        goto fail;
    use(text);
    return text; // way 3
fail:
    use("failed");
    return 0; // way 0, way 2
} // clang may merge the returns

NOINLINE char *with_cleanups(int way)
{
    char *text = object();
    probe_return();
    if (opaque(way) == 0) {
        use(text);
        return 0; // way 0
    }
    if (opaque(way) == 1) {
        opaque(7);
        use(text);
        return 0; // way 1
    }
    if (opaque(way) == 2) {
        use(text);
        return 0; // way 2
    }
    return text; // way 3
}

NOINLINE int with_a_shared_brace(int way)
{
    probe_return();
    if (opaque(way) < 2)
        return 1; // way 0, way 1
    use("a");
    return 0; } // way 2, way 3

NOINLINE int in_a_loop(int way)
{
    probe_return();
    for (int i = 0; i < opaque(1000); i++) {
        if (way == 0 && opaque(i) == 5)
            return 1; // way 0
        if (opaque(way) == 1)
            break;
        if (opaque(way + i) == 902 && opaque(way) == 2)
            return 1; // way 2
    }
    return 0; // way 1, way 3
}

NOINLINE int in_a_switch(int way)
{
    probe_return();
    switch (opaque(way)) {
    case 0:
        use("a");
        return 7; // way 0
    case 1:
        return opaque(4) + 1; // way 1
    case 2:
        use("b");
        break;
    case 4:
        use("d");
        return 3;
    case 5:
        use("e");
        return 5;
    default:
        use("c");
        return 9; // way 3
    }
    return 0; // way 2
}

NOINLINE int with_tail_calls(int way)
{
    probe_return();
    if (way == 0)
        return opaque(1); // way 0
    if (way == 1)
        return same_results != 0; // way 1
    use("a");
    return opaque( // way 2, way 3
        way);
} // clang may merge the returns

NOINLINE int with_macros(int way)
{
    probe_return();
    CHECK(opaque(way) != 0); // way 0
    use("a");
    CHECK(opaque(way) != 1); // way 1
    use("b");
    return 0; // way 2, way 3
}

NOINLINE int recursive(int way, int depth)
{
    if (depth == 0)
        probe_return();
    if (depth == 2)
        return 5;
    counter += recursive(way, depth + 1);
    if (opaque(way) < 2) {
        use("a");
        return 1; // way 0, way 1
    }
    return 2; // way 2, way 3
}

static inline __attribute__((always_inline)) int inlined(int way)
{
    probe_return();
    if (opaque(way) == 0)
        return -1; // way 0
    if (opaque(way) == 1) {
        use("a");
        return -2; // way 1
    }
    use("b");
    return 0; // way 2, way 3
} // clang may merge the returns

int main(void)
{
    start();
    for (int way = 0; way < opaque(4); way++) {
        same_results(way), returned(way);
        no_result(way), returned(way);
        with_gotos(way), returned(way);
        with_cleanups(way), returned(way);
        with_a_shared_brace(way), returned(way);
        in_a_loop(way), returned(way);
        in_a_switch(way), returned(way);
        with_tail_calls(way), returned(way);
        with_macros(way), returned(way);
        recursive(way, 0), returned(way);
        opaque(inlined(way));
        returned(way);
    }
    return 0;
}
