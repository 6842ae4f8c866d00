#include <pthread.h>
#include <semaphore.h>

#include "cases.h"

static sem_t posted, taken;
static pthread_key_t key;
__thread char *scratch;
char *mailbox;

static void run_thread(void *(*function)(void *), void *argument) {
    pthread_t thread;
    pthread_create(&thread, NULL, function, argument);
    pthread_join(thread, NULL);
}

static void *empty_mailbox(void *unused) {
    mailbox = NULL; // other_thread: overwritten mailbox
    use(unused);
    return NULL;
}

static void other_thread(void) {
    mailbox = malloc(24);
    run_thread(empty_mailbox, NULL);
}

static void *consume(void *unused) {
    sem_wait(&posted);
    char *job = mailbox;
    mailbox = NULL;
    sem_post(&taken);
    use(job);
    if (yes)
        return unused; // handed_over: out-of-scope job
    free(job);
    return NULL;
}

static void handed_over(void) {
    pthread_t thread;
    sem_init(&posted, 0, 0);
    sem_init(&taken, 0, 0);
    pthread_create(&thread, NULL, consume, NULL);
    mailbox = malloc(24);
    sem_post(&posted);
    sem_wait(&taken);
    pthread_join(thread, NULL);
}

static void *work(void *job) {
    use(job);
    if (yes)
        return NULL; // start_argument: out-of-scope job
    free(job);
    use(NULL);
    return &mailbox;
}

static void start_argument(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, work, malloc(24));
    pthread_join(thread, NULL);
    /* The next thread takes over the first one's record, which has a copy of the argument. */
    run_thread(work, NULL);
}

static void *look(void *job) {
    use(job);
    return NULL;
}

/* The finished thread has never allocated, and its stack still has the pointer. */
static void after_join(void) {
    char *job = malloc(24);
    run_thread(look, job);
    use(job);
    yes = 1;
} // after_join: out-of-scope job

static void *quit(void *unused) {
    char *text = malloc(24);
    use(text);
    if (yes)
        pthread_exit(unused); // thread_exit: out-of-scope text
    free(text);
    return NULL;
}

static void thread_exit(void) {
    run_thread(quit, NULL);
}

static void *fill_scratch(void *unused) {
    scratch = malloc(24);
    use(&scratch);
    return unused; // thread_local_variable: out-of-scope scratch
}

static void thread_local_variable(void) {
    run_thread(fill_scratch, NULL);
}

static void *fill_key(void *unused) {
    pthread_setspecific(key, malloc(24));
    use(NULL);
    return unused; // specific: out-of-scope
}

static void specific(void) {
    pthread_key_create(&key, NULL);
    run_thread(fill_key, NULL);
}

static void *answer(void *unused) {
    char *text = malloc(24);
    use(unused);
    return text;
}

APART int ask(void) {
    pthread_t thread;
    void *reply;
    pthread_create(&thread, NULL, answer, NULL);
    pthread_join(thread, &reply);
    if (yes)
        return 1; // joined_result: out-of-scope reply
    free(reply);
    return 0;
}

static void joined_result(void) {
    no = ask();
}

APART int serve(long request) {
    char *reply = malloc(24);
    use(reply);
    if (request == 2 * 10000 + 777)
        return yes; // among_threads: out-of-scope reply
    free(reply);
    return 0;
}

static void *serve_all(void *first) {
    for (long i = 0; i < 10000; i++)
        no = serve((long)first + i);
    return NULL;
}

static void among_threads(void) {
    pthread_t threads[4];
    for (long i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, serve_all, (void *)(i * 10000));
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

MAIN(CASE(other_thread), CASE(handed_over), CASE(start_argument), CASE(thread_exit), CASE(thread_local_variable),
     CASE(after_join), CASE(specific), CASE(joined_result), CASE(among_threads))
