/* Debian has no package of Unity. This stands in for it with what memtrack relies on: the variable Unity, whose second
 * member names the test, and a runner that calls setjmp before setUp and before tearDown. The programs that include it
 * also build with the real one. */
#pragma once

#include <setjmp.h>

struct {
    const char *TestFile, *CurrentTestName;
    jmp_buf AbortFrame;
} Unity;

void setUp(void);
void tearDown(void);

#define UNITY_BEGIN() (Unity.TestFile = __FILE__)
#define UNITY_END() 0
#define TEST_PROTECT() (setjmp(Unity.AbortFrame) == 0)
#define RUN_PROTECTED(test, name)                                                                                      \
    do {                                                                                                               \
        Unity.CurrentTestName = name;                                                                                  \
        if (TEST_PROTECT()) {                                                                                          \
            setUp();                                                                                                   \
            test();                                                                                                    \
        }                                                                                                              \
        if (TEST_PROTECT())                                                                                            \
            tearDown();                                                                                                \
    } while (0)

/* Before version 2.5, Unity's generator wrote such a macro. */
#ifdef RUNNER_IS_MACRO
#define RUN_TEST(test) RUN_PROTECTED(test, #test)
#else
#define RUN_TEST(test) UnityDefaultTestRun(test, #test)
#endif

static inline void UnityDefaultTestRun(void (*test)(void), const char *name) {
    RUN_PROTECTED(test, name);
}
