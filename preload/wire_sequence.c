#include "wire_sequence.h"

#include "sys_wipe.h"

/* Threads contend if a whole window of turns took under 10 microseconds each. Slower turns cost under 2% of a core. */
enum { WINDOW_TURNS = 1 << 17, CONTENDED_WINDOW_NS = 10000 * WINDOW_TURNS };

/* The shared counter starts above any number that the first writer can reach by itself. Package wire relies on this
 * value to turn a sequence number into a time. */
static const uint64_t first_shared_sequence = 1ULL << 60;

MT_WIPED struct mt_sequence mt_sequence;

void mt_prepare_sequence(void) {
    mt_wipe_on_fork(&mt_sequence, sizeof mt_sequence);
}

static void begin_run(struct mt_sequencer *sequencer, const uint64_t *watched, uint64_t seen, uint64_t max_level) {
    sequencer->watched = watched;
    sequencer->seen = seen;
    sequencer->level = max_level / 2;
    sequencer->max_level = max_level;
}

void mt_open_sequencer(struct mt_sequencer *sequencer) {
    begin_run(sequencer, &mt_sequence.era, 0, UINT64_MAX);
}

void mt_share_sequence(void) {
    uint64_t unused = 0;
    mt_cas(&mt_sequence.counter, &unused, first_shared_sequence);
    mt_add(&mt_sequence.more_writers, 1);
    mt_add(&mt_sequence.era, 1);
}

static uint64_t take_timed(struct mt_sequencer *sequencer, bool is_shared, bool reads_clock) {
    uint64_t now = reads_clock ? mt_read_clock(&sequencer->clock) : 0;
    if (!is_shared)
        return now > sequencer->last ? now : sequencer->last + 1;
    now += first_shared_sequence;
    for (uint64_t seen = mt_load(&mt_sequence.counter); seen < now;)
        if (mt_cas(&mt_sequence.counter, &seen, now))
            return now;
    return mt_add(&mt_sequence.counter, 1);
}

/* The count need not be exact, so it takes no second locked instruction. */
static void count_turn(void) {
    uint64_t turns = mt_load(&mt_sequence.turns);
    mt_store(&mt_sequence.turns, turns + 1);
    if (mt_likely(turns % WINDOW_TURNS))
        return;
    uint64_t now = mt_now_ns();
    if (turns && now - mt_load(&mt_sequence.window_ns) < CONTENDED_WINDOW_NS)
        mt_store(&mt_sequence.runs_overlap, true);
    mt_store(&mt_sequence.window_ns, now);
}

/* The era is read before the number is taken, and a barrier changes it after taking its own. So a run either follows a
 * barrier or is ended by it. */
uint64_t mt_take_sequence_slowly(struct mt_sequencer *sequencer, bool reads_clock) {
    uint64_t era = mt_load(&mt_sequence.era);
    if (mt_state.config.timed_sequence)
        return take_timed(sequencer, era != 0, reads_clock);
    /* A hook that a fork has interrupted finds the child's counter unused, and must leave it so. */
    if (!era)
        return sequencer->last + 1;
    bool overlaps = mt_load(&mt_sequence.runs_overlap);
    uint64_t number = mt_add(&mt_sequence.counter, 1);
    if (overlaps) {
        begin_run(sequencer, &mt_sequence.era, era, MT_MAX_PEAK_ERROR / (1 + mt_load(&mt_sequence.more_writers)));
        return number;
    }
    if (number != sequencer->last + 1)
        count_turn();
    begin_run(sequencer, &mt_sequence.counter, number, UINT64_MAX);
    return number;
}

uint64_t mt_barrier_sequence(struct mt_sequencer *sequencer) {
    uint64_t number = mt_take_sequence(sequencer, true);
    if (mt_load(&mt_sequence.runs_overlap))
        mt_add(&mt_sequence.era, 1);
    return number;
}
