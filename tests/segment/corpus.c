#include "corpus.h"

#include "../allocate.h"
#include "gene_rules.h"

#include <ctype.h>
#include <string.h>

void free_corpus(corpus *set)
{
    for (; set->count > 0; set->count--) {
        free((void *)set->records[set->count - 1].data);
        free((void *)set->records[set->count - 1].segments);
    }
}

static segue_segmenter_record *add_empty(corpus *set, int64_t capacity, size_t position_bytes)
{
    if (set->count == MOST_RECORDS)
        abort();
    set->records[set->count] =
        (segue_segmenter_record){.data = allocate(capacity, position_bytes),
                                 .segments = allocate(capacity, sizeof(segue_segment))};
    return &set->records[set->count++];
}

static void add_segment(segue_segmenter_record *record, int64_t length, int32_t label)
{
    ((segue_segment *)record->segments)[record->segment_count++] =
        (segue_segment){record->length, record->length + length, .label = label};
    record->length += length;
}

static char any_of(const char *letters, uint64_t *random)
{
    return letters[random_bits(random) % strlen(letters)];
}

static void fill_position(void *data, segue_segmenter_input input, int64_t position, int32_t label,
                          uint64_t *random)
{
    static const char *const LETTERS[LABELS] = {"AAAAAAaaaaaaaCGTN", "CCCCCCcccccccAGTR",
                                                "TTTTTTtttttuUACGn"};
    if (input == SEGUE_INPUT_DNA) {
        ((char *)data)[position] = any_of(LETTERS[label], random);
        return;
    }
    for (int64_t column = 0, cell = position * COLUMNS; column < COLUMNS; column++, cell++) {
        const bool is_missing = random_chance(random, 0.05);
        const int64_t hint = random_chance(random, 0.9) ? label : random_between(random, 0, 2);
        if (input == SEGUE_INPUT_TOKENS)
            ((int32_t *)data)[cell] = is_missing ? -7 : (int32_t)(2 + 3 * hint + column);
        else
            ((float *)data)[cell] =
                is_missing ? NAN
                           : (float)(500 + 30 * (label == column + 1) + 10 * random_normal(random));
    }
}

segue_segmenter_record *add_record(corpus *set, segue_segmenter_input input, int64_t length,
                                   int64_t longest, uint64_t *random)
{
    segue_segmenter_record *record = add_empty(set, length, sizeof(float) * COLUMNS);
    for (int32_t label = (int32_t)random_between(random, 0, 2); record->length < length;
         label = label ? 0 : (int32_t)random_between(random, 1, 2)) {
        const int64_t begin = record->length, drawn = random_between(random, 3, longest);
        add_segment(record, drawn < length - begin ? drawn : length - begin, label);
        for (int64_t position = begin; position < record->length; position++)
            fill_position((void *)record->data, input, position, label, random);
    }
    return record;
}

void blur_labels(segue_segmenter_record *record, double share, uint64_t *random)
{
    segue_segment *kept = allocate(record->length, sizeof *kept);
    int64_t count = 0;
    for (int64_t index = 0; index < record->segment_count; index++) {
        segue_segment segment = record->segments[index];
        const int64_t cut = random_between(random, segment.begin, segment.end - 1);
        if (cut > segment.begin && random_chance(random, share)) {
            kept[count++] = (segue_segment){segment.begin, cut, .label = segment.label};
            segment.begin = cut;
        }
        if (!random_chance(random, share))
            kept[count++] = segment;
    }
    free((void *)record->segments);
    record->segments = kept;
    record->segment_count = count;
}

segue_segmenter_record *add_genome(corpus *set, int64_t capacity)
{
    return add_empty(set, capacity, 1);
}

void add_spacer(segue_segmenter_record *genome, const char *letters)
{
    const int64_t length = (int64_t)strlen(letters);
    memcpy((char *)genome->data + genome->length, letters, length);
    add_segment(genome, length, SEGUE_GENE_NONE);
}

void add_gene(segue_segmenter_record *genome, const char *letters, bool on_minus)
{
    const int64_t length = (int64_t)strlen(letters);
    char *data = (char *)genome->data + genome->length;
    for (int64_t index = 0; index < length; index++)
        data[index] =
            (char)(on_minus ? opposite_letter(letters[length - 1 - index]) : letters[index]);
    for (int64_t first = 0, last = 0; first < length; first = last) {
        const bool is_intron = islower(data[first]);
        while (last < length && (bool)islower(data[last]) == is_intron)
            last++;
        add_segment(genome, last - first, SEGUE_GENE_CODING_PLUS + 2 * on_minus + is_intron);
    }
    for (int64_t index = 0; index < length; index++)
        data[index] = (char)toupper(data[index]);
}

static char *draw_letters(char *to, int64_t count, const char *letters, uint64_t *random)
{
    while (count-- > 0)
        *to++ = any_of(letters, random);
    *to = '\0';
    return to;
}

static void draw_gene(char *to, uint64_t *random)
{
    static const char *const CODONS[] = {"GAG", "GCT", "AAG", "GAT", "CTC", "TGG", "TAC", "GGA"},
                             *const STOPS[] = {"TAA", "TAG", "TGA"};
    const int64_t parts = random_between(random, 1, 3), length = 45 * parts;
    char coding[200] = "ATG";
    for (int64_t at = 3; at < length; at += 3) {
        const char *codon =
            at + 3 < length ? CODONS[random_bits(random) % 8] : STOPS[random_bits(random) % 3];
        for (int index = 0; index < 3; index++)
            coding[at + index] = codon[index];
    }
    for (int64_t part = 1, used = 0; part <= parts; part++) {
        const int64_t cut = part < parts ? 45 * part + random_between(random, -10, 10) : length;
        to += sprintf(to, "%.*s", (int)(cut - used), coding + used);
        used = cut;
        if (part < parts) {
            to += sprintf(to, "gtaagt");
            to = draw_letters(to, random_between(random, 10, 30), "tttttac", random);
            to += sprintf(to, "gcag");
        }
    }
}

segue_segmenter_record *add_random_genes(corpus *set, int genes, uint64_t *random)
{
    segue_segmenter_record *genome = add_genome(set, 400 * (int64_t)(genes + 1));
    char letters[300];
    for (int gene = 0; gene <= genes; gene++) {
        draw_letters(letters, random_between(random, 30, 90), "ACGT", random);
        add_spacer(genome, letters);
        draw_gene(letters, random);
        if (gene < genes)
            add_gene(genome, letters, random_chance(random, 0.5));
    }
    return genome;
}

segue_segmenter_record *add_messy_dna(corpus *set, int64_t length, uint64_t *random)
{
    static const char *const WORDS[] = {"ATG", "cat", "GT", "ac",  "AG", "CT", "gc",
                                        "UAA", "tca", "TG", "TA",  "A",  "c",  "G",
                                        "u",   "CCC", "GG", "AAC", "N",  "y"};
    segue_segmenter_record *record = add_genome(set, length);
    while (record->length < length)
        for (const char *word = WORDS[random_bits(random) % COUNT(WORDS)];
             *word && record->length < length;)
            ((char *)record->data)[record->length++] = *word++;
    return record;
}

segue_segmenter_record *add_mirror(corpus *set, const segue_segmenter_record *genome)
{
    segue_segmenter_record *mirror = add_genome(set, genome->length);
    for (int64_t index = 0; index < genome->length; index++)
        ((char *)mirror->data)[genome->length - 1 - index] =
            opposite_letter(((const char *)genome->data)[index]);
    for (int64_t index = genome->segment_count - 1; index >= 0; index--) {
        const segue_segment *segment = &genome->segments[index];
        add_segment(mirror, segment->end - segment->begin,
                    segment->label == SEGUE_GENE_NONE ? SEGUE_GENE_NONE
                                                      : (segment->label + 1) % 4 + 1);
    }
    return mirror;
}
