/* The interposed functions that create a thread. They add no frame to its stacks.
 * Joining and detaching need no hooks, because libc's record of the thread shows both.
 *
 * Before glibc 2.34, a program that probes for these may find the hooks, and lack the library that has them. */
#include <pthread.h>
#include <threads.h>

#include "hook_handles.h"
#include "libc_next.h"
#include "sys_signal_stack.h"

static bool is_joinable(const pthread_attr_t *attributes) {
    int state = PTHREAD_CREATE_JOINABLE;
    if (attributes)
        pthread_attr_getdetachstate(attributes, &state);
    return state == PTHREAD_CREATE_JOINABLE;
}

MT_EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *),
                             void *argument) {
    __typeof__(&pthread_create) next = MT_NEXT(pthread_create);
    bool may_be_left = is_joinable(attributes);
    void *disguised = mt_disguise(thread);
    struct mt_thread_start first = mt_start_with_signal_stack((struct mt_thread_start){start, argument});
    int error = next ? next(thread, attributes, first.function, first.argument) : ENOSYS;
    if (error)
        mt_cancel_start(first);
    if (!error && may_be_left)
        mt_note_thread(MT_THIS_FRAME, "pthread_create", disguised);
    return error;
}

MT_EXPORT int thrd_create(thrd_t *thread, thrd_start_t start, void *argument) {
    __typeof__(&thrd_create) next = MT_NEXT(thrd_create);
    void *disguised = mt_disguise(thread);
    struct mt_thread_start first = mt_start_with_signal_stack((struct mt_thread_start){(void *)start, argument});
    int result = next ? next(thread, (void *)first.function, first.argument) : thrd_error;
    if (result == thrd_success)
        mt_note_thread(MT_THIS_FRAME, "thrd_create", disguised);
    else
        mt_cancel_start(first);
    return result;
}
