#include "gene_rules.h"

#include <ctype.h>
#include <string.h>

char opposite_letter(char letter)
{
    static const char FROM[] = "ACGTUacgtu", TO[] = "TGCAAtgcaa";
    const char *found = strchr(FROM, letter);
    return (char)(found ? TO[found - FROM] : letter);
}

char letter_at(const segue_segmenter_record *record, bool on_minus, int64_t position)
{
    if (position < 0 || position >= record->length)
        return 'N';
    const char *data = record->data;
    const int letter =
        toupper(on_minus ? opposite_letter(data[record->length - 1 - position]) : data[position]);
    return (char)(letter == 'U' ? 'T' : strchr("ACGT", letter) ? letter : 'N');
}

bool reads(const segue_segmenter_record *record, bool on_minus, int64_t position, const char *word)
{
    while (*word && letter_at(record, on_minus, position++) == *word)
        word++;
    return !*word;
}

bool is_stop_codon(const char codon[3])
{
    return !memcmp(codon, "TAA", 3) || !memcmp(codon, "TAG", 3) || !memcmp(codon, "TGA", 3);
}

/* The codon that is being read. `used` is -1 until the frame is known. */
typedef struct ribosome {
    char codon[3];
    int used;
    bool has_stopped;
} ribosome;

static const char *translate(const segue_segmenter_record *record, bool on_minus,
                             segue_segment part, ribosome *reader)
{
    if (reader->used < 0)
        reader->used = (3 - part.phase) % 3;
    if (part.phase != (3 - reader->used) % 3)
        return "a wrong phase";
    bool has_codon = false;
    for (int64_t position = part.begin; position < part.end; position++) {
        if (reader->has_stopped)
            return "a stop codon too early";
        reader->codon[reader->used] = letter_at(record, on_minus, position);
        reader->used = (reader->used + 1) % 3;
        reader->has_stopped = reader->used == 0 && is_stop_codon(reader->codon);
        has_codon |= reader->used == 0 && !reader->has_stopped && position - part.begin >= 2;
    }
    return has_codon || part.begin == 0 || part.end == record->length ? NULL : "no whole codon";
}

static const char *check_intron(const segue_segmenter_record *record, bool on_minus,
                                segue_segment part, const ribosome *reader, int64_t least)
{
    const bool has_donor = part.begin > 0, has_acceptor = part.end < record->length;
    if (has_donor && !reads(record, on_minus, part.begin, "GT") &&
        !reads(record, on_minus, part.begin, "GC"))
        return "no donor";
    if (has_acceptor && !reads(record, on_minus, part.end - 2, "AG"))
        return "no acceptor";
    if (reader->has_stopped)
        return "an intron after the stop codon";
    return has_donor && has_acceptor && part.end - part.begin + (reader->used ? 3 : 0) < least
               ? "a short intron"
               : NULL;
}

static const char *check_gene(const segue_segmenter_record *record, const segue_segment *parts,
                              int64_t count, int64_t least)
{
    const bool on_minus = parts[0].label >= SEGUE_GENE_CODING_MINUS;
    const int32_t coding = on_minus ? SEGUE_GENE_CODING_MINUS : SEGUE_GENE_CODING_PLUS;
    ribosome reader = {{'N', 'N', 'N'}, .used = -1};
    segue_segment part = {0};
    for (int64_t index = 0; index < count; index++) {
        const int32_t previous = part.label;
        part = parts[on_minus ? count - 1 - index : index];
        if (on_minus)
            part = (segue_segment){record->length - part.end, record->length - part.begin,
                                   part.label, .phase = part.phase};
        if (part.label == previous || (part.label != coding && part.label != coding + 1))
            return "parts that do not take turns";
        if (index == 0 && part.begin > 0 &&
            (part.label != coding || part.phase != 0 ||
             !reads(record, on_minus, part.begin, "ATG")))
            return "no start codon";
        const char *fault = part.label == coding
                                ? translate(record, on_minus, part, &reader)
                                : check_intron(record, on_minus, part, &reader, least);
        if (fault)
            return fault;
    }
    return reader.has_stopped || part.end == record->length ? NULL : "no stop codon";
}

const char *broken_rule(const segue_segmenter_record *record, const segue_segment *segments,
                        int64_t count, int64_t least)
{
    for (int64_t first = 0, last; first < count; first = last) {
        const segue_segment *segment = &segments[first];
        last = first + 1;
        if (segment->label == SEGUE_GENE_NONE) {
            if (first == 0 || last == count)
                continue;
            const int64_t stops = (segment[-1].label == SEGUE_GENE_CODING_PLUS) +
                                  (segment[1].label == SEGUE_GENE_CODING_MINUS);
            if (segment->end - segment->begin + 3 * stops < least)
                return "genes too close";
            continue;
        }
        while (last < count && segments[last].label != SEGUE_GENE_NONE)
            last++;
        const char *fault = check_gene(record, segment, last - first, least);
        if (fault)
            return fault;
    }
    return NULL;
}
