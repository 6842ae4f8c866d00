#include "life_connect.h"

#include <fcntl.h>
#include <string.h>

#include "libc_environment.h"
#include "libc_hidden.h"
#include "life_root.h"
#include "record_writer.h"
#include "sys_decimal.h"
#include "sys_log.h"
#include "sys_socket.h"
#include "wire_region.h"

#define SOCKET_VARIABLE "MEMTRACK_SOCKET"
#define RUN_VARIABLE "MEMTRACK_RUN"
#define USER_VARIABLE "MEMTRACK_ALLOW_UID"
#define NOT_CHECKED "; the program runs, not checked"

/* A child whose parent did not give it the library keeps quiet. The collector reports that it never said hello. */
#define complain(...) (mt_was_followed() ? (void)0 : mt_log(__VA_ARGS__))

/* MEMTRACK_RUN is a token in hexadecimal, a colon, and the socket's path. The token is two words that the process
 * presents as its claim, and two that the collector must present as its proof. */
enum { TOKEN_WORDS = 4, TOKEN_DIGITS = 16 * TOKEN_WORDS, PATH_BYTES = 108 };

/* The variables are copied at start-up, because a fork may have to connect after the program has cleared its
 * environment. */
static char socket_assignment[sizeof SOCKET_VARIABLE + PATH_BYTES + 1] = SOCKET_VARIABLE "=";
static char *const named_socket = socket_assignment + sizeof SOCKET_VARIABLE;
static char run_assignment[sizeof RUN_VARIABLE + MT_RUN_VALUE_BYTES] = RUN_VARIABLE "=";
static char *const run_value = run_assignment + sizeof RUN_VARIABLE;
/* Names the collector's user, whom a child must trust even if it runs as another. */
static char user_assignment[sizeof USER_VARIABLE + MT_DECIMAL_BYTES] = USER_VARIABLE "=";
static char *const trusted_user = user_assignment + sizeof USER_VARIABLE;
static bool became_root, resolved_socket;

static void append(char *text, size_t capacity, const char *more) {
    size_t length = strlen(text), added = strnlen(more, capacity - 1 - length);
    memcpy(text + length, more, added);
    text[length + added] = 0;
}

static bool parse_token(uint64_t token[static TOKEN_WORDS]) {
    static const char alphabet[] = "0123456789abcdef";
    if (strspn(run_value, alphabet) != TOKEN_DIGITS || run_value[TOKEN_DIGITS] != ':')
        return false;
    for (int i = 0; i < TOKEN_DIGITS; i++)
        token[i / 16] = token[i / 16] << 4 | (uint64_t)(strchr(alphabet, run_value[i]) - alphabet);
    return true;
}

static bool is_listed(const char *list, const char *wanted) {
    for (const char *item = list; item && *item; item += strspn(item, ", ")) {
        size_t length = strcspn(item, ", ");
        if (length == strlen(wanted) && strncmp(item, wanted, length) == 0)
            return true;
        item += length;
    }
    return false;
}

static bool is_trusted(int socket) {
    char digits[MT_DECIMAL_BYTES];
    uint32_t peer = mt_peer_user(socket);
    const char *name = mt_decimal(peer, digits);
    /* Root can read this process anyway. */
    if (peer != 0 && peer != (uint32_t)mt_syscall(SYS_geteuid) && !is_listed(trusted_user, name) &&
        !is_listed(mt_getenv(USER_VARIABLE), name))
        return false;
    strcpy(trusted_user, name);
    return true;
}

static int dial_named(void) {
    int socket = mt_dial(named_socket, false);
    if (socket < 0) {
        complain("no collector listens on ", named_socket, " (MEMTRACK_SOCKET); start `collect listen`" NOT_CHECKED);
    } else if (!is_trusted(socket)) {
        mt_log("the collector on ", named_socket, " is another user's; name it in MEMTRACK_ALLOW_UID" NOT_CHECKED);
        mt_syscall(SYS_close, socket);
        return -1;
    }
    return socket;
}

/* We try the path and then the abstract name. The first fails in another mount namespace or root directory, and the
 * second in another network namespace. */
static int dial_run(void) {
    const char *path = run_value + TOKEN_DIGITS + 1;
    /* The run of a root that found no collector has no socket. */
    if (!*path)
        return -1;
    int socket = mt_dial(path, false);
    socket = socket < 0 ? mt_dial(path, true) : socket;
    /* Nobody listens once the run is over. Programs that it left running should not complain about that. */
    if (socket < 0 && socket != -ECONNREFUSED && socket != -ENOENT)
        complain("cannot reach the collector on ", path, NOT_CHECKED);
    return socket;
}

static int dial_trusted(const char *first, const char *second, const char *third) {
    char path[PATH_BYTES + 1] = "";
    append(path, sizeof path, first);
    append(path, sizeof path, second);
    append(path, sizeof path, third);
    int socket = mt_dial(path, false);
    if (socket < 0 || is_trusted(socket))
        return socket;
    mt_syscall(SYS_close, socket);
    return -1;
}

static int dial_default(void) {
    char digits[MT_DECIMAL_BYTES];
    const char *runtime = mt_getenv("XDG_RUNTIME_DIR");
    if (runtime)
        return dial_trusted(runtime, "/memtrack", "/collect.sock");
    return dial_trusted("/tmp/memtrack-", mt_decimal((uint32_t)mt_syscall(SYS_geteuid), digits), "/collect.sock");
}

/* Descendants may have another working directory, so a relative path is made absolute, unless it would then be too long
 * for a socket. */
static void remember_socket(const char *path) {
    resolved_socket = path[0] != '/' && mt_syscall(SYS_getcwd, named_socket, PATH_BYTES) > 0 &&
                      named_socket[0] == '/' && strlen(named_socket) + 1 + strlen(path) < PATH_BYTES;
    if (resolved_socket)
        append(named_socket, PATH_BYTES + 1, "/");
    else
        named_socket[0] = 0;
    append(named_socket, PATH_BYTES + 1, path);
}

static int find_collector(bool may_become_root, enum mt_route *route, uint64_t token[static TOKEN_WORDS]) {
    /* A relay has no MEMTRACK_RUN yet, and must not begin a run of its own. */
    if (may_become_root && mt_is_relay())
        return -1;
    if (may_become_root) {
        const char *socket = mt_getenv(SOCKET_VARIABLE), *run = mt_getenv(RUN_VARIABLE);
        if (socket)
            remember_socket(socket);
        append(run_value, MT_RUN_VALUE_BYTES, run ? run : "");
    }
    *route = MT_ROUTE_SOCKET;
    if (named_socket[0])
        return dial_named();
    *route = MT_ROUTE_RUN;
    if (parse_token(token))
        return dial_run();
    if (!may_become_root)
        return -1;
    *route = MT_ROUTE_DEFAULT;
    int socket = mt_has_settings() ? -1 : dial_default();
    if (socket >= 0)
        return socket;
    *route = MT_ROUTE_SPAWNED;
    return mt_spawn_collector();
}

/* Tells whether two descriptors are free, for the region and the heartbeat page. */
static bool can_receive_descriptors(int socket) {
    struct mt_descriptors trial = {.count = 0};
    while (trial.count < 2) {
        long copy = mt_syscall(SYS_fcntl, socket, F_DUPFD_CLOEXEC, 0);
        if (copy < 0)
            break;
        trial.list[trial.count++] = (int)copy;
    }
    mt_close_all(&trial);
    return trial.count == 2;
}

/* Returns NULL for a good welcome. For a bad one it returns the message to log, or "" if nothing should be logged. */
static const char *check_welcome(const struct mt_welcome *welcome, size_t bytes, const uint64_t *proof) {
    if (bytes >= offsetof(struct mt_welcome, refusal) && welcome->magic == MT_MAGIC &&
        (welcome->protocol != MT_PROTOCOL || welcome->layout != MT_LAYOUT_HASH))
        return "the library and the collector are of different versions; install both from one build";
    if (bytes < sizeof *welcome)
        return "the collector does not answer";
    if (welcome->magic != MT_MAGIC)
        return "what listens on the socket is not a collector";
    if (welcome->refusal == MT_REFUSED_USER)
        return "the collector refuses this user; name it with --allow-uid";
    if (welcome->refusal == MT_REFUSED_ENDED)
        return "";
    if (welcome->refusal != MT_ACCEPTED)
        return "the collector is out of descriptors or memory; raise its limits";
    return proof && memcmp(proof, welcome->proof, sizeof welcome->proof) != 0 ? "" : NULL;
}

static const char *accept_welcome(const struct mt_welcome *welcome, const struct mt_descriptors *memory) {
    size_t used = 0;
    int region = welcome->region_segment < 0 && used < memory->count ? memory->list[used++] : -1;
    int heartbeat = welcome->heartbeat_segment < 0 && used < memory->count ? memory->list[used++] : -1;
    mt_state.heartbeat = mt_map_heartbeat(heartbeat, welcome->heartbeat_segment);
    mt_state.slot = mt_state.heartbeat ? mt_join_region(region, welcome->region_segment, welcome->slots) : NULL;
    if (!mt_state.slot)
        return "cannot map the collector's shared memory";
    mt_state.config = *welcome;
    mt_state.sampled = welcome->sample_interval > 1;
    if (welcome->run_value[0]) {
        became_root = true;
        run_value[0] = 0;
        append(run_value, MT_RUN_VALUE_BYTES, (const char *)welcome->run_value);
    }
    return NULL;
}

int mt_connect(bool may_become_root) {
    uint64_t token[TOKEN_WORDS] = {0};
    enum mt_route route;
    int socket = find_collector(may_become_root, &route, token);
    if (socket < 0)
        return -1;
    struct mt_hello hello = {
        .magic = MT_MAGIC,
        .protocol = MT_PROTOCOL,
        .layout = MT_LAYOUT_HASH,
        .claim = {token[0], token[1]},
        .route = route,
        .wants_segments = !can_receive_descriptors(socket),
        .pid = mt_getpid(),
    };
    struct mt_welcome welcome = {0};
    struct mt_descriptors memory;
    mt_send(socket, &hello, sizeof hello, NULL);
    size_t bytes = mt_receive(socket, &welcome, sizeof welcome, &memory);
    const char *fault = check_welcome(&welcome, bytes, route == MT_ROUTE_RUN ? token + 2 : NULL);
    if (bytes == sizeof welcome && welcome.magic == MT_MAGIC && welcome.layout == MT_LAYOUT_HASH)
        mt_note_gate(welcome.gate);
    fault = fault ? fault : accept_welcome(&welcome, &memory);
    mt_close_all(&memory);
    if (!fault)
        return socket;
    mt_send(socket, &(uint8_t){MT_SENDS_NOTHING_MORE}, 1, NULL);
    mt_syscall(SYS_close, socket);
    if (*fault)
        complain(fault, NOT_CHECKED);
    return -1;
}

void mt_finish_handshake(int socket) {
    static const char *const files[] = {"/proc/self/mem", "/proc/self/maps", "/proc/self/pagemap"};
    struct mt_descriptors opened = {.count = 0};
    uint8_t which = 0;
    /* A fork connects by itself only when its parent has ended, and then getppid no longer names that parent. */
    if (mt_state.forked_from)
        mt_state.process->parent_pid = mt_state.forked_from;
    for (size_t i = 0; i < mt_count(files); i++) {
        long descriptor = mt_syscall(SYS_openat, AT_FDCWD, files[i], O_RDONLY | O_CLOEXEC);
        if (descriptor < 0)
            continue;
        opened.list[opened.count++] = (int)descriptor;
        which |= (uint8_t)(1 << i);
    }
    /* The send fails if too many descriptors are in flight. The collector can do without them, so we then send none. */
    const uint8_t none = 0;
    if (!mt_send(socket, &which, 1, &opened) && !mt_send(socket, &none, 1, NULL))
        mt_give_up(MT_FLAG_GAVE_UP, "the collector hung up");
    mt_close_all(&opened);
    mt_syscall(SYS_close, socket);
}

/* The scan must treat a new environment array as one of the program's mappings, as putenv stores heap pointers in it.
 */
static void export_variable(char *assignment) {
    struct mt_range array = mt_add_variable(assignment);
    if (array.end)
        mt_send_mapping((void *)array.start, array.end - array.start, MT_MAPPING_MAPPED);
}

void mt_publish_run(void) {
    if (resolved_socket)
        export_variable(socket_assignment);
    if (became_root)
        export_variable(run_assignment);
}

enum mt_named_collector mt_collector_named_in(char *const variables[]) {
    const char *socket = mt_value_in(variables, SOCKET_VARIABLE), *run = mt_value_in(variables, RUN_VARIABLE);
    if (socket && *socket)
        return strcmp(socket, named_socket) == 0 ? MT_THIS_COLLECTOR : MT_ANOTHER_COLLECTOR;
    if (run && *run)
        return !named_socket[0] && strcmp(run, run_value) == 0 ? MT_THIS_COLLECTOR : MT_ANOTHER_COLLECTOR;
    return MT_NO_COLLECTOR;
}

const char *mt_collector_variable(size_t index) {
    const char *const assignments[MT_COLLECTOR_VARIABLES] = {socket_assignment, run_assignment, user_assignment};
    return assignments[index];
}
