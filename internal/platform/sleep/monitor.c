/* Whenever a goroutine runs, Go's monitor thread wakes every 20 microseconds, which costs more than a short process's
 * whole handshake. The runtime has no setting for that. But the kernel lets a thread's sleeps run over by its timer
 * slack, which a new thread takes from its creator. */
#include "monitor.h"

#include <sys/prctl.h>

enum { MONITOR_SLACK_NS = 3000000 };

/* The slack with which the process started, and which its programs must inherit. It is -1 until the monitor exists. */
static long usual_slack = -1;

/* The monitor is the first of the scheduler's threads, and creates some of the others. */
long sleep_before_thread(bool runs_scheduler) {
    long own = prctl(PR_GET_TIMERSLACK), wanted = usual_slack;
    if (own <= 0 || own > MONITOR_SLACK_NS || (wanted < 0 && !runs_scheduler))
        return 0;
    if (wanted < 0) {
        usual_slack = own;
        wanted = MONITOR_SLACK_NS;
    }
    return wanted != own && prctl(PR_SET_TIMERSLACK, wanted) == 0 ? own : 0;
}

void sleep_after_thread(long own_slack) {
    if (own_slack)
        prctl(PR_SET_TIMERSLACK, own_slack);
}
