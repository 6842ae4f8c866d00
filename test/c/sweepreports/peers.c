// Three tests reach one leaky error path. With the argument "crash" they also reach an unchecked allocation, and with
// "plain" the first of them loses the same block although nothing fails.
#include <stdlib.h>
#include <string.h>

struct peer {
  char *name;
  char *buffer;
};

static int crashes, always_fails;

static struct peer *peer_open(void) {
  struct peer *peer = malloc(sizeof *peer);
  if (!peer) return NULL;
  peer->name = malloc(32);
  if (!peer->name) {
    free(peer);
    return NULL;
  }
  peer->buffer = always_fails ? NULL : malloc(100);
  if (!peer->buffer) return NULL;
  return peer;
}

static void greet(void) {
  char *greeting = malloc(16);
  greeting[8] = 1;
  free(greeting);
}

static void use_peer(void) {
  struct peer *peer = peer_open();
  always_fails = 0;
  if (!peer) return;
  free(peer->buffer);
  free(peer->name);
  free(peer);
  if (crashes) greet();
}

static void test_send(void) { use_peer(); }
static void test_receive(void) { use_peer(); }
static void test_requeue(void) { use_peer(); }

int main(int argc, char **argv) {
  crashes = argc > 1 && strcmp(argv[1], "crash") == 0;
  always_fails = argc > 1 && strcmp(argv[1], "plain") == 0;
  test_send();
  test_receive();
  test_requeue();
  return 0;
}
