/* Describes the functions that jemalloc, tcmalloc and mimalloc have, for hook_private.c. */
#pragma once

#include "base.h"

enum mt_action {
    MT_ALLOCATES,
    MT_RESIZES,
    MT_FREES,
    /* Resizes a block where it lies, and returns the size that it then has. */
    MT_STRETCHES,
    /* Tells the program that it may use more bytes than it asked for. */
    MT_MEASURES,
    /* Frees all the blocks of a heap, without naming them. */
    MT_DESTROYS,
    /* Ends in a tail call that frees a record of the allocator's own. Without a hook, that call would seem to be the
     * program's. */
    MT_CLEANS_UP,
};

enum mt_trait {
    /* The allocator clears the new bytes itself. */
    MT_ZEROES = 1 << 0,
    /* The block is a copy of a string, whose characters have one byte or two. */
    MT_COPIES_STRING = 1 << 1,
    MT_COPIES_WIDE_STRING = 1 << 2,
    MT_ROUNDS_TO_PAGES = 1 << 3,
    /* A resize that returns NULL has freed the old block: if the size was 0, or in any case. */
    MT_FREES_AT_ZERO = 1 << 4,
    MT_FREES_ON_FAILURE = 1 << 5,
    /* The second argument has jemalloc's flags. */
    MT_TAKES_FLAGS = 1 << 6,
    /* The function also does what MT_MEASURES says. */
    MT_TELLS_SIZE = 1 << 7,
};

/* The texts are arrays, because each pointer would cost every process a relocation. */
struct mt_signature {
    char name[40];
    /* A letter for each argument, up to the last that matters:
     *   p  the block to resize or free
     *   s  the size, or one of its factors
     *   o  the address of the pointer to the block; the function then returns an error number
     *   b  the caller's buffer; the function allocates only if this is NULL
     *   n  the size of that buffer; the function also allocates if this is 0
     *   -  any other */
    char arguments[8];
    enum mt_action action;
    /* What reports call the function that made the block. */
    enum mt_function function;
    unsigned traits;
    /* For a resize that may throw: the function that does the same, but returns NULL instead. */
    char quiet_twin[16];
};

/* An allocator's functions. Each list ends with an entry that has no name. */
struct mt_interface {
    /* A part of its library's file name. */
    const char *library;
    /* A function that every version has, and the one that gives the usable size of a block. */
    const char *marker, *usable_size;
    const struct mt_signature *signatures;
};

MT_EXTERN const struct mt_interface mt_interfaces[];
/* The functions that any allocator may have: first those that this library exports too, and then the others. */
MT_EXTERN const struct mt_signature mt_standard_signatures[], mt_common_signatures[];

/* Tells whether a name looks like that of a function of these allocators which makes or frees blocks, and yet is in
 * none of the lists. A later version may have such functions. */
bool mt_is_unknown_function(const char *name);
