/* Takes the Go runtime's constructor out of .init_array, so that the runtime never starts in a host program. */
SECTIONS {
  .go_init : { HIDDEN(__go_init_start = .); KEEP(*go.o(.init_array)) HIDDEN(__go_init_end = .); }
} INSERT BEFORE .init_array;
ASSERT(__go_init_end > __go_init_start, "this toolchain keeps the Go runtime's constructor elsewhere: it would start in the host")
