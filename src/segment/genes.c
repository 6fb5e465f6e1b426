#include "genes.h"

#include "bases.h"

#include <string.h>

enum { HALVES = 6, STRAND_CLASSES = GENE_CLASSES / 2 };
enum { LAW_NONE, LAW_INTRON, LAW_OUTER_CODING, LAW_INNER_CODING, LAWS };
enum {
    JUNCTION_START,
    JUNCTION_STOP,
    JUNCTION_ACCEPTOR,
    JUNCTION_DONOR, /* one for each phase */
    JUNCTION_ONLY_EXON = JUNCTION_DONOR + CODON,
    JUNCTION_OTHER_STRAND,
    JUNCTIONS,
};

/* About one donor in sixty is GC. */
#define RARE_DONOR (-4.0F)
/* For each codon with an unknown base, so that no exon runs through a gap in the assembly. */
#define UNKNOWN_CODON (-1.0F)

/* The part of a split codon before a donor, and after an acceptor. Each stands for all those that
 * the same other halves would turn into a stop. */
static const char *const FIRST_HALVES[HALVES] = {"", "T", "C", "TA", "TG", "CC"};
static const char *const LAST_HALVES[HALVES] = {"", "AA", "CC", "A", "G", "C"};

/* As its own strand reads it. */
typedef struct gene_site {
    int score;
    bool on_minus;
    const char *half;
} gene_site;

static gene_site site_of(int32_t class_id)
{
    const bool on_minus = class_id >= STRAND_CLASSES;
    const int32_t index = class_id % STRAND_CLASSES - 2;
    if (index < 0)
        return (gene_site){index == -2 ? SCORE_START : SCORE_STOP, on_minus, ""};
    return index < HALVES ? (gene_site){SCORE_DONOR, on_minus, FIRST_HALVES[index]}
                          : (gene_site){SCORE_ACCEPTOR, on_minus, LAST_HALVES[index - HALVES]};
}

static segment_class describe_class(int32_t class_id)
{
    const gene_site site = site_of(class_id);
    const int32_t coding = site.on_minus ? SEGUE_GENE_CODING_MINUS : SEGUE_GENE_CODING_PLUS,
                  half = (int32_t)strlen(site.half);
    const bool is_outer = site.score == SCORE_START || site.score == SCORE_STOP,
               opens = site.score == SCORE_START || site.score == SCORE_ACCEPTOR,
               enters_coding = opens != site.on_minus;
    const int32_t other = is_outer ? SEGUE_GENE_NONE : coding + 1, shift = site.score == SCORE_STOP
                                                                               ? CODON
                                                                           : opens ? -half
                                                                                   : half;
    return (segment_class){
        .label = enters_coding ? coding : other,
        .label_before = enters_coding ? other : coding,
        .shift = site.on_minus ? -shift : shift,
        .length_law = enters_coding ? (is_outer ? LAW_OUTER_CODING : LAW_INNER_CODING)
                                    : (is_outer ? LAW_NONE : LAW_INTRON),
        .whole_steps = enters_coding,
    };
}

void segue_gene_grammar(segment_grammar *grammar)
{
    /* Three steps are at least seven bases, which keeps a segment's two sites from overlapping. */
    *grammar = (segment_grammar){.of_genes = true,
                                 .stride = CODON,
                                 .labels = SEGUE_GENE_LABELS,
                                 .classes = GENE_CLASSES,
                                 .states = CODON * GENE_CLASSES,
                                 .length_laws = LAWS,
                                 .junctions = JUNCTIONS,
                                 .least_steps = 3};
    for (int32_t class_id = 0; class_id < GENE_CLASSES; class_id++)
        grammar->class_list[class_id] = describe_class(class_id);
}

static bool is_stop(const char *codon)
{
    return codon[0] == 'T' && ((codon[1] == 'A' && (codon[2] == 'A' || codon[2] == 'G')) ||
                               (codon[1] == 'G' && codon[2] == 'A'));
}

static bool make_a_stop(const char *first, size_t first_length, const char *last)
{
    char codon[CODON];
    memcpy(codon, first, first_length);
    memcpy(codon + first_length, last, CODON - first_length);
    return is_stop(codon);
}

/* Whether `letters` and the site's own half are turned into stops by the same other halves. */
static bool is_like_half(gene_site site, const char *letters)
{
    const size_t length = strlen(site.half);
    const bool is_first = site.score == SCORE_DONOR;
    for (int index = 0; index < HALVES && length > 0; index++) {
        const char *other = (is_first ? LAST_HALVES : FIRST_HALVES)[index];
        if (strlen(other) != CODON - length)
            continue;
        if (is_first ? make_a_stop(letters, length, other) != make_a_stop(site.half, length, other)
                     : make_a_stop(other, CODON - length, letters) !=
                           make_a_stop(other, CODON - length, site.half))
            return false;
    }
    return true;
}

static bool halves_fit(const char *first, const char *last)
{
    const size_t length = strlen(first);
    return length == 0 ? last[0] == '\0'
                       : length + strlen(last) == CODON && !make_a_stop(first, length, last);
}

int32_t segue_gene_junction(int32_t from, int32_t to)
{
    const segment_class left = describe_class(from), entered = describe_class(to);
    const gene_site before = site_of(from), site = site_of(to);
    if (left.label != entered.label_before)
        return -1;
    if (left.length_law == LAW_INTRON &&
        !(site.on_minus ? halves_fit(site.half, before.half) : halves_fit(before.half, site.half)))
        return -1;
    if (site.score == SCORE_DONOR)
        return JUNCTION_DONOR + (int32_t)strlen(site.half);
    if (site.score == SCORE_ACCEPTOR)
        return JUNCTION_ACCEPTOR;
    if (left.length_law == LAW_OUTER_CODING)
        return JUNCTION_ONLY_EXON;
    if (site.on_minus != before.on_minus)
        return JUNCTION_OTHER_STRAND;
    return left.label == SEGUE_GENE_NONE ? JUNCTION_START : JUNCTION_STOP;
}

static void spell(uint32_t quartet, bool on_minus, char letters[4])
{
    for (int index = 0; index < 4; index++) {
        const uint32_t base = quartet >> 3 * (on_minus ? index : 3 - index) & 7;
        letters[index] = "ACGTNNNN"[on_minus ? complement(base) : base];
    }
}

float segue_gene_entry_bias(int32_t class_id, uint32_t quartet, bool is_after)
{
    const gene_site site = site_of(class_id);
    const bool is_downstream = is_after != site.on_minus;
    if (is_downstream == (site.score == SCORE_ACCEPTOR))
        return 0;
    char letters[4];
    spell(quartet, site.on_minus, letters);
    const size_t half = strlen(site.half);
    switch (site.score) {
    case SCORE_START:
        return memcmp(letters, "ATG", CODON) == 0 ? 0 : FORBIDDEN;
    case SCORE_STOP:
        return is_stop(letters) ? 0 : FORBIDDEN;
    case SCORE_DONOR:
        if (letters[half] != 'G' || !is_like_half(site, letters))
            return FORBIDDEN;
        return letters[half + 1] == 'T' ? 0 : letters[half + 1] == 'C' ? RARE_DONOR : FORBIDDEN;
    default:
        return memcmp(letters + 2 - half, "AG", 2) == 0 && is_like_half(site, letters + 4 - half)
                   ? 0
                   : FORBIDDEN;
    }
}

float segue_gene_step_bias(int32_t class_id, uint32_t quartet)
{
    const int32_t label = describe_class(class_id).label;
    if (!is_coding(label))
        return 0;
    char letters[4];
    spell(quartet, is_on_minus(label), letters);
    const char *codon = letters + is_on_minus(label);
    return is_stop(codon) ? FORBIDDEN : memchr(codon, 'N', CODON) ? UNKNOWN_CODON : 0;
}

void segue_gene_score_maps(float emission[GENE_TAPS][GENE_SCORES][GENE_CLASSES],
                           float start[GENE_TAPS][GENE_SCORES][GENE_CLASSES])
{
    for (int32_t class_id = 0; class_id < GENE_CLASSES; class_id++) {
        const segment_class described = describe_class(class_id);
        const gene_site site = site_of(class_id);
        const int strand = site.on_minus * STRAND_SCORES;
        start[CODON + described.shift][strand + site.score][class_id] = 1;
        /* The minus strand reads a codon from its far edge. */
        if (described.label != SEGUE_GENE_NONE)
            emission[CODON + CODON * site.on_minus]
                    [strand + (is_coding(described.label) ? SCORE_CODING : SCORE_INTRON)]
                    [class_id] = 1;
    }
}
