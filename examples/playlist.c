/* The program of docs/tutorial.md. It has two leaks: the tutorial fixes one, and accepts the other in a baseline. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct song {
    char *title;
};

static struct song *song_new(const char *title) {
    struct song *song = malloc(sizeof *song);
    if (!song)
        abort();
    song->title = strdup(title);
    return song;
}

static void song_free(struct song *song) {
    free(song);
}

static int load_volume(void) {
    char *setting = strdup("volume=7");
    return atoi(strchr(setting, '=') + 1);
}

int main(void) {
    const char *titles[] = {"Overture", "Finale"};
    int volume = load_volume();
    for (size_t i = 0; i < sizeof titles / sizeof *titles; i++) {
        struct song *song = song_new(titles[i]);
        fprintf(stderr, "playing %s at volume %d\n", song->title, volume);
        song_free(song);
    }
    return 0;
}
