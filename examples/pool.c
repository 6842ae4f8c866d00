/* A pool hides its objects from every leak checker, unless it reports them: see docs/header.md. */
#include <memtrack.h>
#include <stdlib.h>

enum { SLOTS = 64 };

union packet {
    union packet *next_free;
    char bytes[128];
};

struct pool {
    union packet *free_list;
    size_t used;
    union packet slots[SLOTS];
} * packets;

static union packet *take_packet(void) {
    union packet *packet = packets->free_list;
    if (packet)
        packets->free_list = packet->next_free;
    else
        packet = &packets->slots[packets->used++];
    memtrack_track_alloc(packet, sizeof *packet, "packets");
    return packet;
}

static void give_back(union packet *packet) {
    memtrack_track_free(packet, "packets");
    packet->next_free = packets->free_list;
    packets->free_list = packet;
}

static void receive(int sequence) {
    union packet *packet = take_packet();
    packet->next_free = NULL;
    if (sequence % 10 == 3)
        return; /* A bad checksum, and the packet is forgotten. */
    give_back(packet);
}

int main(void) {
    packets = calloc(1, sizeof *packets);
    for (int sequence = 0; sequence < 30; sequence++)
        receive(sequence);
    return 0;
}
