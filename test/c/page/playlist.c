/* Two mistakes: a playlist is dropped with all that it holds, and a title is overwritten. */
#include <stdlib.h>
#include <string.h>

struct playlist {
    char *title;
    char *songs[3];
};

struct playlist *volatile current;

static void add_songs(struct playlist *playlist) {
    for (int i = 0; i < 3; i++)
        playlist->songs[i] = calloc(1, 1000);
}

static void drop_playlist(void) {
    current = calloc(1, sizeof *current);
    current->title = strdup("draft");
    add_songs(current);
    current = NULL;
}

static void retitle(struct playlist *playlist) { playlist->title = strdup("new"); }

int main(void) {
    drop_playlist();
    current = calloc(1, sizeof *current);
    current->title = strdup("favourites");
    retitle(current);
    return 0;
}
