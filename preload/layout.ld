/* Gathers what a host uses of the library into few pages, since each page that it touches costs it a fault. The Go half
 * is all in go.o, and goes where the host never looks. */

/* The tables that the loader reads, the C code and its constants then follow one another. */
SECTIONS {
  .go.text : { *go.o(.text .text.*) }
  .go.rodata : { *go.o(.rodata .gopclntab) }
} INSERT AFTER .eh_frame;

/* The loader protects only the C half's relocated constants. entry_collector.c does that for the Go half's. */
SECTIONS {
  .go.relro : ALIGN(CONSTANT(MAXPAGESIZE)) {
    HIDDEN(__go_relro_start = .);
    *go.o(.data.rel.ro .data.rel.ro.*)
    . = ALIGN(CONSTANT(MAXPAGESIZE));
    HIDDEN(__go_relro_end = .);
  }
  .go.data : {
    *go.o(.data .noptrdata .go.buildinfo .go.fipsinfo .go.module)
    . = ALIGN(CONSTANT(MAXPAGESIZE));
  }
  .data.small : { *(.data .data.rel .data.rel.local) }
} INSERT AFTER .data;

/* The C half's small variables begin in the page where its data end. base.h explains the other two sections. */
SECTIONS {
  .bss.small : { EXCLUDE_FILE(*go.o) *(.bss) }
} INSERT BEFORE .bss;
SECTIONS {
  .noptrbss : { *go.o(.noptrbss) }
  .bss.wiped : { *(.bss.wiped) }
} INSERT AFTER .bss;
