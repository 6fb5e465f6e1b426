// What each scan keeps of a label at a position: three log-weights, relative to a shared x.
//
//   y  entry: paths up to a segment that opens here, with its opening boundary score
//   z  exit: paths through a segment that closes here, without its closing boundary score
//   w  forward: paths through a segment that is open here and will last at least K positions from
//      here on, without this one's emission. Mirrored: open segments longer than K.
//      Both count the last duration score.
//
// With a transition by duration, the forward entry and the mirrored exit stand only for segments
// of K positions or more.
//
// KEEP_BEST_MESSAGES has a verdict in place of each forward message:
//
//   x  the best age of a segment that starts here, or K for more than K positions
//   y  its lead over the second best. With a transition by duration, these two are not kept.
//   z  the lead of a long segment's having over K positions after this one, over having exactly K
#include "core/wide.inc"

#define MESSAGE_AT(cell, way) (2u * (cell) + (way))
#define VERDICT_AT(cell) MESSAGE_AT(cell, FORWARD)
#define MESSAGE_ENTRY(message) (message).xy
#define MESSAGE_EXIT(message) (message).xz
#define MESSAGE_LONG(message) (message).xw

FUNCTION float4 make_message(wide entry, wide exit, wide long_ones)
{
    wide base = FLOAT2(fmax(fmax(entry.x, exit.x), long_ones.x), 0.0f);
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
#define START_LOG_SHARE(forward, mirrored, total)                                                  \
    log_share(MESSAGE_ENTRY(forward), MESSAGE_EXIT(mirrored), total)
#define END_LOG_SHARE(forward, mirrored, total)                                                    \
    log_share(MESSAGE_EXIT(forward), MESSAGE_ENTRY(mirrored), total)
#define START_SHARE(forward, mirrored, total) fast_exp2(START_LOG_SHARE(forward, mirrored, total))
#define END_SHARE(forward, mirrored, total) fast_exp2(END_LOG_SHARE(forward, mirrored, total))

// An option's term of the entropy: its probability times its surprise, given the choice it is part
// of. Both are log-probabilities, so an option that is impossible gives 0.
#define SURPRISE(exp2_of, option, choice) (exp2_of(option) * ((choice) - (option)))
