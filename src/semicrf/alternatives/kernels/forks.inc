// The choices that make a segmentation, from its first position to its last, and the weight of each
// option: that of all paths on from there, summed or the best, as the mirrored scan left it.
//
// Where a segment starts, its label is chosen, and then its age: how many positions follow, with K
// for K or more. After an age of K, the next row chooses again, between K - 1 and K.
// A walker is a team, whose lanes share out the labels and all take the same choices. A team of
// more than one lane is a whole workgroup. The includer defines UNIT, and `either` to add two
// weights.
#include "core/lanes.inc"
#include "core/scores.inc"
#include "records.h"
#include "semicrf/kernels/messages.inc"

READS(float4, messages);
READS(float, emission);
READS(float, start);
READS(float, end);
READS(float, transition); // K x C x C, as it was given
READS(uint, model);
WRITES(uint, walks);
WRITES(uint, trails);
#include "semicrf/kernels/breaks.inc"
#include "semicrf/kernels/pieces.inc"

ARGUMENT(uint, input_row); // the first row of messages, emission, start and end as bound
ARGUMENT(uint, labels);
ARGUMENT(uint, durations);
ARGUMENT(uint, has_start);
ARGUMENT(uint, has_end);
ARGUMENT(uint, pass); // see walk.inc

CONSTANT(DENSE);

#define NO_LABEL args.labels
#define CELL(row, label) (((row)-args.input_row) * args.labels + (label))

STRUCT(Walker)
{
    uint number; // in this launch
    uint sequence, begin, end;
    uint record; // in `walks`
};

STRUCT(Fork)
{
    Walker walker;
    uint row, label;
    uint previous; // the label before, if a segment starts here and that is known
    bool starts;
};

STRUCT(Length)
{
    uint age;
    wide emitted, weight;
};

FUNCTION wide message_part(float2 part)
{
    return wide_add(FLOAT2(part.x, 0.0f), part.y);
}

HELPER float4 message_at(uint row, uint label)
{
    return AT(messages, MESSAGE_AT(CELL(row, label), MIRRORED));
}

HELPER float emission_at(uint row, uint label)
{
    return clean_score(AT(emission, CELL(row, label)), UNIT);
}

// What a segment gains for its start and its label, whatever its length.
HELPER float opening_score(Fork fork)
{
    float score = 0.0f;
    if (fork.row == fork.walker.begin)
        score = MODEL_FLOAT(FIRST_AT(args.labels, FORWARD) + fork.label);
    else if (DENSE == 0u && fork.previous != NO_LABEL)
        score =
            MODEL_FLOAT(LINKS_AT(args.labels, MIRRORED) + fork.previous * args.labels + fork.label);
    if (args.has_start != 0u)
        score += clean_score(AT(start, CELL(fork.row, fork.label)), UNIT);
    return score;
}

HELPER float transition_by_age(Fork fork, uint age)
{
    if (DENSE == 0u || fork.previous == NO_LABEL)
        return 0.0f;
    uint from = min(age, args.durations - 1u) * args.labels + fork.previous;
    return clean_score(AT(transition, from * args.labels + fork.label), UNIT);
}

HELPER float length_score(Fork fork, uint age)
{
    uint at = fork.label * args.durations + min(age, args.durations - 1u);
    return MODEL_FLOAT(DURATION_AT(args.labels) + at) + transition_by_age(fork, age);
}

HELPER wide long_weight(Fork fork)
{
    return wide_add(
        MESSAGE_LONG(message_at(fork.row, fork.label), emission_at(fork.row, fork.label)),
        transition_by_age(fork, args.durations));
}

// The option of that age, given the emissions before its last row. If the segment cannot reach so
// far, it is that of age K instead.
HELPER Length length_option(Fork fork, uint age, wide emitted)
{
    uint last = fork.row + age;
    bool reaches = age < args.durations && last < fork.walker.end && !is_log_zero(emitted.x) &&
                   (age == 0u || !has_break(last, BREAK_BEFORE));
    Length option;
    option.age = reaches ? age : max(age, args.durations);
    option.emitted = emitted;
    option.weight = WIDE_LOG_ZERO;
    if (reaches) {
        option.emitted = wide_add(emitted, emission_at(last, fork.label));
        if (fork.starts || age + 1u == args.durations)
            option.weight = wide_plus(wide_add(option.emitted, length_score(fork, age)),
                                      message_part(MESSAGE_ENTRY(message_at(last, fork.label))));
    } else if (option.age == args.durations) {
        option.weight = long_weight(fork);
    }
    return option;
}

#define FOR_LENGTHS(option, fork)                                                                  \
    for (Length option = length_option(fork, 0u, WIDE_ZERO); option.age <= args.durations;         \
         option = length_option(fork, option.age + 1u, option.emitted))

HELPER wide weigh_lengths(Fork fork)
{
    wide weight = WIDE_LOG_ZERO;
    FOR_LENGTHS (option, fork)
        weight = either(option.weight, weight);
    return weight;
}

// The same where a segment starts. The scan has kept it, unless it depends on the label before.
HELPER wide weigh_segments(Fork fork)
{
    if (DENSE != 0u)
        return weigh_lengths(fork);
    return MESSAGE_EXIT(message_at(fork.row, fork.label), emission_at(fork.row, fork.label));
}

HELPER wide weigh_label(Fork fork, uint label)
{
    fork.label = label;
    float opening = opening_score(fork);
    if (DENSE != 0u && is_log_zero(opening))
        return WIDE_LOG_ZERO;
    return wide_add(weigh_segments(fork), opening);
}

#define FOR_OWN_LABELS(label) for (uint label = FIRST_LANE; label < args.labels; label += LANES)

// The best option of a fork, its weight, and its lead over the second best.
STRUCT(Verdict)
{
    uint option;
    wide top;
    float lead;
};

FUNCTION Verdict verdict_of(uint option, wide top, float lead)
{
    Verdict verdict;
    verdict.option = option;
    verdict.top = top;
    verdict.lead = lead;
    return verdict;
}

FUNCTION Verdict consider(Verdict verdict, uint option, wide weight)
{
    float gain = wide_gap(weight, verdict.top);
    if (gain > 0.0f)
        return verdict_of(option, weight, gain);
    return verdict_of(verdict.option, verdict.top, min(verdict.lead, -gain));
}

// The verdict on all the lanes' options. Of equal ones the first wins, as it does within a lane.
HELPER Verdict team_verdict(Verdict own)
{
    FOR_UNROLLED (uint level = 0u; level < 7u; ++level) {
        if ((1u << level) < LANES) {
            uint peer = THREAD ^ (1u << level);
            Verdict other =
                verdict_of(TO_UINT(read_thread(TO_FLOAT(own.option), peer)),
                           FLOAT2(read_thread(own.top.x, peer), read_thread(own.top.y, peer)),
                           read_thread(own.lead, peer));
            float gain = wide_gap(other.top, own.top);
            if (gain > 0.0f || (gain == 0.0f && other.option < own.option))
                own = other;
            own.lead = min(own.lead, fabs(gain));
        }
    }
    return own;
}
