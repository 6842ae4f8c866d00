/* The interposed functions that change a setting of the whole process. */
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "hook_lock.h"
#include "libc_forks.h"
#include "libc_next.h"
#include "record_writer.h"
#include "sys_sandbox.h"

static int with_errno(long result) {
    if (result < 0)
        errno = (int)-result;
    return result < 0 ? -1 : 0;
}

MT_EXPORT int mlockall(int flags) {
    mt_ensure_started();
    /* A sanitizer makes mlockall do nothing, because its shadow memory is far too large to lock. */
    if (mt_bypass == MT_FLAG_SANITIZER)
        return MT_NEXT(mlockall)(flags);
    /* A new child first drops its parent's rings. */
    mt_is_tracking();
    return with_errno(mt_lock_all(flags));
}

MT_EXPORT int munlockall(void) {
    return mt_bypass == MT_FLAG_SANITIZER ? MT_NEXT(munlockall)() : with_errno(mt_unlock_all());
}

MT_EXPORT int prctl(int option, ...) {
    va_list more;
    va_start(more, option);
    long a = va_arg(more, long), b = va_arg(more, long), c = va_arg(more, long), d = va_arg(more, long);
    va_end(more);
    mt_note_prctl(option, a);
    return MT_NEXT(prctl)(option, a, b, c, d);
}

/* Start-up may have a handler of its own to register, which must be the first. */
MT_EXPORT int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void), void *module) {
    mt_ensure_started();
    return MT_NEXT(__register_atfork)(prepare, parent, child, module);
}
