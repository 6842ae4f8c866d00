/* With the headers that it includes, the one definition of everything that passes between the library and the
 * collector. The Go types are generated from it, so after a change run `make generate`, and raise MT_PROTOCOL.
 *
 * A process does one handshake on a socket: it sends mt_hello, receives mt_welcome, and sends its /proc descriptors.
 * From then on it uses only the shared region that it was given, which its forks inherit. The region is a header
 * followed by slots and then by young tables. Each slot has a page of control words and one ring. The collector trusts
 * nothing in the region. */
#ifndef MEMTRACK_WIRE_H
#define MEMTRACK_WIRE_H

#include "events.h"
#include "frees.h"
#include "guards.h"
#include "handshake.h"
#include "records.h"
#include "region.h"

enum {
    MT_LAYOUT_HASH =
        (sizeof(struct mt_welcome) * 7919 + sizeof(struct mt_slot) * 1009 + sizeof(struct mt_context) * 101 +
         sizeof(struct mt_hello) * 31 + MT_SLOT_BYTES + MT_RECORD_TYPES * 65537 + MT_FUNCTIONS * 524287),
};

_Static_assert(sizeof(struct mt_ring) == 256, "each side of a ring has cache lines of its own");
_Static_assert(MT_YOUNG_PAGES *MT_YOUNG_CELLS == 1 << MT_ENTRY_SHIFT, "an entry can lead only to a cell");
_Static_assert(sizeof(struct mt_young_table) % MT_PAGE == 0, "young tables start on pages");
_Static_assert(MT_MAX_STRETCH <= 1 << (MT_CELL_SIZE_SHIFT - MT_TALLY_BYTES_SHIFT), "a stretch's bytes fit a tally");
_Static_assert(sizeof(struct mt_slot) <= MT_PAGE, "a slot's control words fit its first page");
_Static_assert(sizeof(struct mt_region) <= MT_REGION_HEADER_BYTES, "the region's header fits");
_Static_assert(MT_RECORD_TYPES <= 1 << MT_TYPE_BITS && MT_FUNCTIONS <= 1 << MT_FUNCTION_BITS, "the enumerations fit");
_Static_assert(MT_CACHED_STACKS < 1 << MT_STACK_NUMBER_BITS, "a stack's number fits");
_Static_assert(MT_MAX_TEXT_BYTES / 8 + 32 < 1 << MT_LENGTH_BITS, "the longest record fits");

#endif
