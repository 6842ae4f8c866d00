/* The young table. Most blocks are freed soon. So a busy process keeps its new blocks in a table of its own, with a
 * cell for each granule of the heap, and sends only a tally of each allocation and free. The allocator never lets two
 * threads have one address at once, so a cell needs no lock.
 *
 * The table is open or closed, and each opening begins an epoch. Only the collector opens it, but either side may close
 * it. The collector then promotes its blocks: it copies them to the live table, and clears the cells for the next
 * epoch. A block that is not young, whether it was promoted or never had a cell, has records instead of tallies. */
#pragma once

#include "sizes.h"

enum {
    MT_YOUNG_TABLES = 1024,
    MT_YOUNG_PAGES = 16384,
    MT_FEW_YOUNG_PAGES = 2048,
    MT_YOUNG_CELLS = MT_PAGE / 8,
    MT_YOUNG_ENTRIES = 2 * MT_YOUNG_PAGES,
    /* Below this bit, an entry of the directory has the index of a page's first cell. Above it is the number of that
     * cell's granule, divided by MT_YOUNG_CELLS. The first page is never taken, so a free entry leads to no block. */
    MT_ENTRY_SHIFT = 23,

    /* The fields of the state: a flag, how many holds keep the table from being opened, and the epoch. */
    MT_YOUNG_OPEN = 1,
    MT_YOUNG_HOLD = 2,
    MT_EPOCH_SHIFT = 32,

    /* A ticket stands for a site during one epoch. A writer takes tickets by the book, and book 0 is not used. */
    MT_TICKET_BITS = 20,
    MT_BOOK_TICKETS = 256,
    MT_BOOKS = (1 << MT_TICKET_BITS) / MT_BOOK_TICKETS,

    /* The fields of a cell: the low bits of the block's address and of its ordinal, its family, its ticket, and its
     * size. The rest of the ordinal follows from that of the book's first ticket. A free clears only the family, and so
     * leaves a tombstone, which counts as an empty cell. A cell that has had no block is 0. */
    MT_FAMILY_BITS = 2,
    MT_CELL_ADDRESS_BITS = 5,
    MT_CELL_ORDINAL_BITS = 23,
    MT_CELL_FAMILY_SHIFT = MT_CELL_ADDRESS_BITS + MT_CELL_ORDINAL_BITS,
    MT_CELL_TICKET_SHIFT = MT_CELL_FAMILY_SHIFT + MT_FAMILY_BITS,
    MT_CELL_FAMILY_MASK = (1 << MT_CELL_TICKET_SHIFT) - (1 << MT_CELL_FAMILY_SHIFT),
    MT_CELL_SIZE_SHIFT = MT_CELL_TICKET_SHIFT + MT_TICKET_BITS,
};

/* Every allocation and free reads this, so it has cache lines to itself. */
struct mt_young_control {
    uint64_t state;
    /* The index of the process's table, plus one. The collector sets it before it first opens the table. */
    uint32_t table_number;
    /* Set if the epoch may have more than MT_FEW_YOUNG_PAGES. It changes only before the table is opened. */
    uint32_t is_whole;
    /* A granule has 2 to this power bytes. The library sets it before it first uses the table. */
    uint32_t granule_bits;
    uint32_t padding[27];
};

struct mt_young_table {
    /* How many pages and books have been taken in this epoch. Each may pass its limit by a few. */
    uint32_t pages_taken, books_taken;
    uint32_t page_limit;
    uint32_t padding[MT_PAGE / 4 - 3];
    /* An open-addressed hash table, whose free entries are 0. */
    uint64_t directory[MT_YOUNG_ENTRIES];
    uint64_t cells[MT_YOUNG_PAGES * MT_YOUNG_CELLS];
};
