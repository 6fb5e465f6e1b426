// What each scan keeps of a label at a position: three log-weights, relative to a shared x. None
// includes this position's emission, so that a huge one does not set them far apart.
//
//   y  entry: paths up to a segment that opens here, with its opening boundary score
//   z  exit: paths through a segment that closes here, without its closing boundary score
//   w  forward: paths through a segment that is open here and will last at least K positions from
//      here on. Mirrored: open segments longer than K. Both count the last duration score.
//
// With a transition by duration, the forward entry and the mirrored exit stand only for segments
// of K positions or more.
//
// KEEP_BEST_MESSAGES has a verdict in place of each forward message:
//
//   x  the best age of a segment that starts here, or K for more than K positions
//   y  its lead over the second best. With a transition by duration, these two are not kept.
//   z  the lead of a long segment's having over K positions after this one, over having exactly K
#include "core/scores.inc"
#include "layout.h"

#define MESSAGE_AT(cell, way) (2u * (cell) + (way))
#define VERDICT_AT(cell) MESSAGE_AT(cell, FORWARD)
#define MESSAGE_ENTRY(message) (message).xy
#define MESSAGE_LINGERING(forward) (forward).xw
// These two put the emission back.
#define MESSAGE_EXIT(message, emitted) wide_add((message).xz, emitted)
#define MESSAGE_LONG(mirrored, emitted) wide_add((mirrored).xw, emitted)
#define EMITTED(cell) clean_score(AT(emission, cell), BITS_PER_NAT)

FUNCTION wide without_emission(wide weight, float emitted)
{
    float taken = is_log_zero(emitted) ? 0.0f : -emitted;
    PRECISE float whole = weight.x + taken;
    return wide_nudge(FLOAT2(whole, weight.y), sum_error(weight.x, taken, whole));
}

// `exit` comes with the emission, and so do mirrored `long_ones`.
FUNCTION float4 make_message(wide entry, wide exit, wide long_ones, float emitted, bool long_has_it)
{
    exit = without_emission(exit, emitted);
    if (long_has_it)
        long_ones = without_emission(long_ones, emitted);
    wide base = FLOAT2(rint(fmax(fmax(entry.x, exit.x), long_ones.x)), 0.0f);
    return FLOAT4(base.x, wide_gap(entry, base), wide_gap(exit, base), wide_gap(long_ones, base));
}

// The log-probability of the paths that a forward and a mirrored weight make together.
FUNCTION float log_share(wide forward, wide mirrored, wide total)
{
    PRECISE float whole = forward.x + mirrored.x;
    PRECISE float rest = sum_error(forward.x, mirrored.x, whole) + (forward.y + mirrored.y);
    return wide_gap(FLOAT2(whole, rest), total);
}

// The probabilities that a segment of the label starts at the position, and that one ends there.
#define START_LOG_SHARE(forward, mirrored, emitted, total)                                         \
    log_share(MESSAGE_ENTRY(forward), MESSAGE_EXIT(mirrored, emitted), total)
#define END_LOG_SHARE(forward, mirrored, emitted, total)                                           \
    log_share(MESSAGE_EXIT(forward, emitted), MESSAGE_ENTRY(mirrored), total)

// An option's term of the entropy: its probability times its surprise, given the choice it is part
// of. Both are log-probabilities, so an option that is impossible gives 0.
#define SURPRISE(exp2_of, option, choice) (exp2_of(option) * ((choice) - (option)))
