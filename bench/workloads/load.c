// Sends server.c a fixed number of requests of 16 commands each. Every client has one request under way at a time.
// It fails unless each command is answered.
// usage: load SOCKET CLIENTS REQUESTS
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { MAX_CLIENTS = 64, COMMANDS = 16, KEYS = 50000, LONGEST_VALUE = 256, MESSAGE = 8192, PATIENCE_MS = 60000 };

// The server may not be listening yet.
static int join(const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    int client = socket(AF_UNIX, SOCK_SEQPACKET, 0);
    for (int waited = 0; connect(client, (struct sockaddr *)&address, sizeof address); waited++) {
        if (waited == PATIENCE_MS) err(1, "%s", path);
        usleep(1000);
    }
    return client;
}

static void ask(int client) {
    static const char *const verbs[8] = {"get", "get", "get", "get", "set", "set", "set", "del"};
    static uint64_t state = 1;
    char text[MESSAGE], *end = text;
    for (int i = 0; i < COMMANDS; i++) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        const char *verb = verbs[state >> 61];
        end = stpcpy(stpcpy(end, verb), " key:");
        for (unsigned key = (unsigned)(state >> 32) % KEYS; key; key /= 10) *end++ = (char)('0' + key % 10);
        size_t length = *verb == 's' ? 1 + (state >> 24) % LONGEST_VALUE : 0;
        *end++ = ' ';
        end = (char *)memset(end, 'v', length) + length;
        *end++ = '\n';
    }
    if (write(client, text, (size_t)(end - text)) < 0) err(1, "write");
}

static void hear(int client) {
    char text[MESSAGE];
    ssize_t length = read(client, text, sizeof text - 1);
    text[length < 0 ? 0 : length] = 0;
    int answers = 0;
    for (const char *line = text; (line = strchr(line, '\n')); line++) answers++;
    if (answers != COMMANDS) errx(1, "%d answers to %d commands", answers, COMMANDS);
}

int main(int argc, char **argv) {
    if (argc != 4) return 2;
    long count = atol(argv[2]), requests = atol(argv[3]);
    if (count < 1 || count > MAX_CLIENTS) return 2;
    int clients[MAX_CLIENTS];
    for (long i = 0; i < count; i++) clients[i] = join(argv[1]);
    for (long i = 0; i < requests + count; i++) {
        if (i >= count) hear(clients[i % count]);
        if (i < requests) ask(clients[i % count]);
    }
    return 0;
}
