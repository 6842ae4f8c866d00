lib_LTLIBRARIES = libcart.la
libcart_la_SOURCES = cart.c
LDADD = libcart.la
check_PROGRAMS = tidy leaky skipped
TESTS = $(check_PROGRAMS) script.sh
@VALGRIND_CHECK_RULES@
