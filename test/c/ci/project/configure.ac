AC_INIT([shop], [1])
AM_INIT_AUTOMAKE([foreign no-dependencies])
AC_PROG_CC
LT_INIT([disable-static])
AX_VALGRIND_CHECK
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
