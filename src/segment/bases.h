/* DNA as numbers. */
#ifndef SEGUE_SEGMENT_BASES_H
#define SEGUE_SEGMENT_BASES_H

#include <segue/segmenter.h>

enum { BASE_A, BASE_C, BASE_G, BASE_T, BASE_UNKNOWN, BASE_KINDS };

/* A quartet is four bases of three bits each, the first highest. */
enum { QUARTET_BITS = 12, QUARTETS = 1 << QUARTET_BITS };

/* A hexamer is the three bases on each side of an edge, of two bits each. If any is unknown, it is
 * instead a number past those, which tells only the two bases that touch the edge. */
enum { KNOWN_HEXAMERS = 4096, HEXAMERS = KNOWN_HEXAMERS + BASE_KINDS * BASE_KINDS };

static inline uint32_t base_of(char letter)
{
    /* Exclusive-or with BASE_UNKNOWN, so that the letters left out need no entry. */
    static const uint8_t codes[256] = {['A'] = 4, ['C'] = 5, ['G'] = 6, ['T'] = 7, ['U'] = 7,
                                       ['a'] = 4, ['c'] = 5, ['g'] = 6, ['t'] = 7, ['u'] = 7};
    return codes[(uint8_t)letter] ^ (uint32_t)BASE_UNKNOWN;
}

static inline uint32_t complement(uint32_t base)
{
    return base < BASE_UNKNOWN ? BASE_T - base : BASE_UNKNOWN;
}

static inline uint32_t base_at(const segue_segmenter_record *record, int64_t position)
{
    return (uint64_t)position < (uint64_t)record->length
               ? base_of(((const char *)record->data)[position])
               : BASE_UNKNOWN;
}

static inline uint32_t quartet_at(const segue_segmenter_record *record, int64_t first)
{
    uint32_t quartet = 0;
    for (int index = 0; index < 4; index++)
        quartet = quartet << 3 | base_at(record, first + index);
    return quartet;
}

/* The last six bases of a strand. The zero value knows none. */
typedef struct base_history {
    uint32_t bits, known; /* two for each base */
} base_history;

static inline void push_base(base_history *history, uint32_t base)
{
    history->bits = history->bits << 2 | (base & 3);
    history->known = history->known << 2 | (base < BASE_UNKNOWN ? 3 : 0);
}

static inline int32_t hexamer_of(base_history history)
{
    if ((history.known & (KNOWN_HEXAMERS - 1)) == KNOWN_HEXAMERS - 1)
        return (int32_t)(history.bits & (KNOWN_HEXAMERS - 1));
    const uint32_t before = history.known >> 6 & 1 ? history.bits >> 6 & 3 : BASE_UNKNOWN,
                   after = history.known >> 4 & 1 ? history.bits >> 4 & 3 : BASE_UNKNOWN;
    return (int32_t)(KNOWN_HEXAMERS + before * BASE_KINDS + after);
}

/* The base just after the hexamer's edge. */
static inline uint32_t base_after(int32_t hexamer)
{
    return hexamer < KNOWN_HEXAMERS ? hexamer >> 4 & 3 : (hexamer - KNOWN_HEXAMERS) % BASE_KINDS;
}

/* The same edge, as the other strand reads it. */
static inline int32_t opposite_hexamer(int32_t hexamer)
{
    if (hexamer >= KNOWN_HEXAMERS)
        return (int32_t)(KNOWN_HEXAMERS + complement(base_after(hexamer)) * BASE_KINDS +
                         complement((hexamer - KNOWN_HEXAMERS) / BASE_KINDS));
    int32_t opposite = 0;
    for (int index = 0; index < 6; index++, hexamer >>= 2)
        opposite = opposite << 2 | (BASE_T - (hexamer & 3));
    return opposite;
}

#endif
