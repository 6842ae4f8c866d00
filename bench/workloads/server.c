// A cache server. The main thread reads each request into a block and queues it for a pool of workers. A worker splits
// the request, carries out its commands and frees it. A value is freed by whichever worker replaces or deletes it.
// The server ends, with its cache still allocated, once CLIENTS clients have come and gone. load.c is its client.
// usage: server SOCKET CLIENTS
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { WORKERS = 4, BUCKETS = 1 << 15, LOCKS = 64, MESSAGE = 8192, PATIENCE_MS = 60000 };

struct request {
    struct request *next;
    int client;
    char *text;
};

struct entry {
    struct entry *next;
    char *key, *value;
};

static struct request *first, **last = &first;
static int closing;
static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER, locks[LOCKS];
static pthread_cond_t queued = PTHREAD_COND_INITIALIZER;
static struct entry *buckets[BUCKETS];

static void put(int client, const char *text, size_t length) {
    struct request *request = malloc(sizeof *request);
    *request = (struct request){.client = client, .text = strndup(text, length)};
    pthread_mutex_lock(&queue_lock);
    *last = request;
    last = &request->next;
    pthread_mutex_unlock(&queue_lock);
    pthread_cond_signal(&queued);
}

static struct request *take(void) {
    pthread_mutex_lock(&queue_lock);
    while (!first && !closing) pthread_cond_wait(&queued, &queue_lock);
    struct request *request = first;
    if (request) first = request->next;
    if (!first) last = &first;
    pthread_mutex_unlock(&queue_lock);
    return request;
}

// Returns the answer to "get KEY", "set KEY VALUE" or "del KEY".
static char *carry_out(char **words) {
    unsigned hash = 5381;
    for (const char *c = words[1]; *c; c++) hash = hash * 33 + (unsigned char)*c;
    pthread_mutex_lock(&locks[hash % LOCKS]);
    struct entry **link = &buckets[hash % BUCKETS];
    while (*link && strcmp((*link)->key, words[1])) link = &(*link)->next;
    struct entry *entry = *link;
    char *answer = strdup(!entry ? "missing" : !strcmp(words[0], "get") ? entry->value : "done");
    if (!strcmp(words[0], "set")) {
        if (!entry) {
            entry = *link = calloc(1, sizeof *entry);
            entry->key = strdup(words[1]);
        }
        free(entry->value);
        entry->value = strdup(words[2]);
    } else if (entry && !strcmp(words[0], "del")) {
        *link = entry->next;
        free(entry->key);
        free(entry->value);
        free(entry);
    }
    pthread_mutex_unlock(&locks[hash % LOCKS]);
    return answer;
}

static char *answer_line(char *line) {
    char *words[3];
    for (int i = 0; i < 3; i++) words[i] = strdup(line ? strsep(&line, " ") : "");
    char *answer = carry_out(words);
    for (int i = 0; i < 3; i++) free(words[i]);
    return answer;
}

static void *work(void *unused) {
    for (struct request *request; (request = take());) {
        char *reply = NULL;
        size_t length = 0;
        for (char *rest = request->text; rest && *rest;) {
            char *answer = answer_line(strsep(&rest, "\n"));
            reply = realloc(reply, length + strlen(answer) + 2);
            length += (size_t)sprintf(reply + length, "%s\n", answer);
            free(answer);
        }
        if (send(request->client, reply, length, MSG_NOSIGNAL) < 0) err(1, "send");
        free(reply);
        free(request->text);
        free(request);
    }
    return unused;
}

static void watch(int poller, int descriptor) {
    struct epoll_event event = {.events = EPOLLIN, .data.fd = descriptor};
    if (epoll_ctl(poller, EPOLL_CTL_ADD, descriptor, &event)) err(1, "epoll_ctl");
}

static void serve(int listener, int clients) {
    int poller = epoll_create1(0);
    watch(poller, listener);
    while (clients > 0) {
        struct epoll_event events[64];
        int count = (int)TEMP_FAILURE_RETRY(epoll_wait(poller, events, 64, PATIENCE_MS));
        if (count <= 0) errx(1, "no client");
        for (int i = 0; i < count; i++) {
            int descriptor = events[i].data.fd;
            if (descriptor == listener) {
                watch(poller, accept(listener, NULL, NULL));
                continue;
            }
            char text[MESSAGE];
            ssize_t length = read(descriptor, text, sizeof text);
            if (length > 0) {
                put(descriptor, text, (size_t)length);
            } else {
                close(descriptor);
                clients--;
            }
        }
    }
}

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", argv[1]);
    int listener = socket(AF_UNIX, SOCK_SEQPACKET, 0);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 128)) err(1, "%s", argv[1]);
    for (int i = 0; i < LOCKS; i++) pthread_mutex_init(&locks[i], NULL);
    pthread_t workers[WORKERS];
    for (int i = 0; i < WORKERS; i++) pthread_create(&workers[i], NULL, work, NULL);
    serve(listener, atoi(argv[2]));
    pthread_mutex_lock(&queue_lock);
    closing = 1;
    pthread_mutex_unlock(&queue_lock);
    pthread_cond_broadcast(&queued);
    for (int i = 0; i < WORKERS; i++) pthread_join(workers[i], NULL);
    return 0;
}
