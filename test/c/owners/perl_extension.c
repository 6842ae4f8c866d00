// A Perl extension. Perl abandons the values that work makes; leak really leaks.
#include <EXTERN.h>
#include <perl.h>

// This header needs the two before it.
#include <XSUB.h>

static void *volatile sink;

XS(work) {
    AV *list = get_av("list", GV_ADD);
    for (int i = 0; i < 3000; i++)
        av_push(list, newSVpvf("%0100d", i));
}

XS(leak) {
    for (int i = 0; i < 100; i++)
        Newx(sink, 120, char);
}
