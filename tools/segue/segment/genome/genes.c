#include "genes.h"

#include "arrays.h"
#include "report.h"

#include <ctype.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

enum {
    CODON = 3,
    MAX_ANCESTORS = 4 /* a protein has a transcript, and that a gene; more would be a cycle */
};

struct transcript {
    struct feature *parts; /* the coding ones, in order and apart */
    int64_t count;
    int64_t begin, end; /* with an intron that the record's end cuts */
    int64_t coding_bases, order, gene;
    int32_t coding; /* the label */
    enum { KEPT, ISOFORM, OVERLAPPED } fate;
};

struct transcripts {
    struct transcript *items;
    int64_t count, capacity;
};

/* Gathering the parts */

static int by_transcript(const void *first, const void *second)
{
    const struct feature *a = first, *b = second;
    if (a->transcript != b->transcript)
        return COMPARE(a->transcript, b->transcript);
    if (strand_of(a->label) != strand_of(b->label))
        return COMPARE(a->label, b->label);
    return a->begin != b->begin ? COMPARE(a->begin, b->begin) : COMPARE(a->order, b->order);
}

static int by_id(const void *first, const void *second)
{
    const struct feature *a = first, *b = second;
    return a->id != b->id ? COMPARE(a->id, b->id) : by_transcript(a, b);
}

static bool is_cds(const struct feature *part)
{
    return !is_intron(part->label) && !part->is_stop_codon;
}

/* In GFF3 one mRNA may have several CDS, each with one ID on all its rows. But many files give
 * each row its own ID, so the IDs tell only when the rows overlap by a codon or more. */
static bool has_several_cds(const struct feature *parts, int64_t count)
{
    const struct feature *last = NULL;
    for (const struct feature *part = parts; part < parts + count; part++) {
        if (!is_cds(part))
            continue;
        if (last && part->id != last->id && part->begin + CODON <= last->end)
            return true;
        last = part;
    }
    return false;
}

static bool is_stop_at(const struct record *record, int64_t begin, int32_t coding)
{
    if (begin < 0 || begin + CODON > record->length)
        return false;
    char codon[CODON + 2] = {[CODON] = ' '};
    for (int i = 0; i < CODON; i++) {
        int base = toupper(((const unsigned char *)record->data)[begin + i]);
        codon[i] = (char)(base == 'U' ? 'T' : base);
    }
    return strstr(strand_of(coding) == '+' ? "TAA TAG TGA " : "TTA CTA TCA ", codon) != NULL;
}

/* GTF leaves the stop codon out of the CDS, and files that were made from it may have lost it. */
static void add_stop_codon(struct transcript *transcript, const struct record *record)
{
    bool plus = strand_of(transcript->coding) == '+';
    struct feature *last = &transcript->parts[plus ? transcript->count - 1 : 0];
    int64_t inside = plus ? last->end - CODON : last->begin, step = plus ? CODON : -CODON;
    if (transcript->coding_bases % CODON != 0 || last->end - last->begin < CODON ||
        is_stop_at(record, inside, transcript->coding) ||
        !is_stop_at(record, inside + step, transcript->coding))
        return;
    *(plus ? &last->end : &last->begin) += step;
    transcript->coding_bases += CODON;
}

static int64_t gene_of(const struct annotation *annotation, int64_t name)
{
    for (int i = 0; i < MAX_ANCESTORS && annotation->parents[name] != NO_NAME; i++)
        name = annotation->parents[name];
    return name;
}

/* Joins the coding parts that overlap or touch, in place. */
static void add_transcript(struct transcripts *list, const struct record *record,
                           struct feature *parts, int64_t count, int64_t gene)
{
    bool plus = strand_of(parts->label) == '+', has_cds = false, has_stop_codon = false;
    bool goes_on = false; /* past the record's end */
    struct transcript made = {.parts = parts,
                              .order = parts->order,
                              .gene = gene,
                              .coding = plus ? SEGUE_GENE_CODING_PLUS : SEGUE_GENE_CODING_MINUS};
    int64_t first_intron_end = -1, last_intron_begin = -1;
    for (int64_t i = 0; i < count; i++) {
        struct feature part = parts[i];
        made.order = part.order < made.order ? part.order : made.order;
        if (part.begin >= record->length) {
            goes_on |= !is_intron(part.label);
            continue;
        }
        part.end = part.end < record->length ? part.end : record->length;
        has_cds |= is_cds(&part);
        has_stop_codon |= part.is_stop_codon;
        if (is_intron(part.label)) {
            first_intron_end = part.begin == 0 ? part.end : first_intron_end;
            last_intron_begin = part.end == record->length ? part.begin : last_intron_begin;
        } else if (made.count == 0 || part.begin > parts[made.count - 1].end) {
            parts[made.count++] = part;
        } else if (part.end > parts[made.count - 1].end) {
            parts[made.count - 1].end = part.end;
        }
    }
    if (has_cds) {
        for (int64_t i = 0; i < made.count; i++)
            made.coding_bases += parts[i].end - parts[i].begin;
        bool cut_before = first_intron_end == parts->begin;
        bool cut_after = goes_on || last_intron_begin == parts[made.count - 1].end;
        if (!has_stop_codon && !(plus ? cut_after : cut_before))
            add_stop_codon(&made, record);
        made.begin = cut_before ? 0 : parts->begin;
        made.end = cut_after ? record->length : parts[made.count - 1].end;
    } else if (first_intron_end == record->length && made.count == 0) {
        made.end = record->length;
    } else {
        return;
    }
    list->items = make_room(list->items, list->count + 1, &list->capacity, sizeof made);
    list->items[list->count++] = made;
}

/* Where a gene crosses a circle's origin, its widest gap is the rest of the circle and no intron.
 * Returns the part after that gap, or NULL. */
static const struct feature *find_far_side(const struct feature *parts, int64_t count,
                                           int64_t length)
{
    if (count < 2 || parts->begin != 0 || parts[count - 1].end != length)
        return NULL;
    const struct feature *after = parts + 1;
    for (const struct feature *part = after; part < parts + count; part++)
        after = part->begin - part[-1].end > after->begin - after[-1].end ? part : after;
    return after;
}

static struct transcripts gather(const struct annotation *annotation,
                                 struct annotated_sequence *sequence, const struct record *record)
{
    struct transcripts list = {0};
    struct feature *first = sequence->features, *end = first + sequence->count;
    qsort(first, (size_t)sequence->count, sizeof *first, by_transcript);
    while (first < end) {
        struct feature *next = first + 1;
        while (next < end && next->transcript == first->transcript &&
               strand_of(next->label) == strand_of(first->label))
            next++;
        bool several = has_several_cds(first, next - first);
        if (several)
            qsort(first, (size_t)(next - first), sizeof *first, by_id);
        const struct feature *far_side =
            sequence->is_circular ? find_far_side(first, next - first, record->length) : NULL;
        for (struct feature *part = first + 1; first < next; part++) {
            if (part < next && part != far_side && (!several || part->id == first->id))
                continue;
            add_transcript(&list, record, first, part - first,
                           gene_of(annotation, first->transcript));
            first = part;
        }
    }
    return list;
}

/* Choosing among the transcripts */

static int by_merit(const void *first, const void *second)
{
    const struct transcript *a = first, *b = second;
    if (a->coding_bases != b->coding_bases)
        return COMPARE(b->coding_bases, a->coding_bases);
    return COMPARE(a->order, b->order);
}

static int by_gene(const void *first, const void *second)
{
    const struct transcript *a = first, *b = second;
    return a->gene != b->gene ? COMPARE(a->gene, b->gene) : by_merit(a, b);
}

static int by_place(const void *first, const void *second)
{
    return COMPARE(((const struct transcript *)first)->begin,
                   ((const struct transcript *)second)->begin);
}

static int by_overlap(const void *first, const void *second)
{
    const struct transcript *a = first, *b = second;
    return (a->begin >= b->end) - (a->end <= b->begin);
}

/* BED names no genes, so there a shared start, stop or splice site shows an isoform. */
static bool share_a_site(const struct transcript *a, const struct transcript *b)
{
    for (int64_t i = 0, j = 0; a->coding == b->coding && i < a->count && j < b->count;) {
        if (a->parts[i].begin == b->parts[j].begin || a->parts[i].end == b->parts[j].end)
            return true;
        ++*(a->parts[i].end < b->parts[j].end ? &i : &j);
    }
    return false;
}

/* Returns how many are overlapped. */
static int64_t decide_fates(struct transcripts list)
{
    qsort(list.items, (size_t)list.count, sizeof *list.items, by_gene);
    /* UCSC gives one name to the copies of a gene, so those that lie apart count too. */
    for (struct transcript *best = list.items, *next = best + 1; next < list.items + list.count;
         next++)
        if (next->gene != best->gene)
            best = next;
        else if (by_overlap(next, best) == 0)
            next->fate = ISOFORM;
    qsort(list.items, (size_t)list.count, sizeof *list.items, by_merit);
    void *kept = NULL;
    int64_t overlapped = 0;
    for (struct transcript *next = list.items; next < list.items + list.count; next++) {
        if (next->fate == ISOFORM)
            continue;
        const struct transcript **rival = tsearch(next, &kept, by_overlap);
        if (!rival)
            fail("out of host memory for the genes");
        if (*rival != next)
            next->fate =
                next->gene == (*rival)->gene || share_a_site(next, *rival) ? ISOFORM : OVERLAPPED;
        overlapped += next->fate == OVERLAPPED;
    }
    while (kept)
        tdelete(*(void **)kept, &kept, by_overlap);
    return overlapped;
}

/* The labels */

static void add_stretch(struct record *record, int64_t begin, int64_t end, int32_t label)
{
    if (begin < end)
        segment_list_add(&record->truth,
                         (segue_segment){.begin = begin, .end = end, .label = label});
}

static void add_gene(struct record *record, const struct transcript *gene)
{
    int32_t intron =
        strand_of(gene->coding) == '+' ? SEGUE_GENE_INTRON_PLUS : SEGUE_GENE_INTRON_MINUS;
    int64_t done = gene->begin;
    for (const struct feature *part = gene->parts; part < gene->parts + gene->count; part++) {
        add_stretch(record, done, part->begin, intron);
        add_stretch(record, part->begin, part->end, gene->coding);
        done = part->end;
    }
    add_stretch(record, done, gene->end, intron);
}

int64_t label_genes(const struct annotation *annotation, struct annotated_sequence *sequence,
                    bool cover, struct record *record)
{
    struct transcripts list = {0};
    int64_t done = 0, overlapped = 0;
    if (sequence->count > 0)
        list = gather(annotation, sequence, record);
    if (list.count > 0) {
        overlapped = decide_fates(list);
        qsort(list.items, (size_t)list.count, sizeof *list.items, by_place);
    }
    for (int64_t i = 0; i < list.count; i++) {
        const struct transcript *next = &list.items[i];
        if (next->fate == ISOFORM || (next->fate == OVERLAPPED && cover))
            continue;
        add_stretch(record, done, next->begin, SEGUE_GENE_NONE);
        if (next->fate == KEPT)
            add_gene(record, next);
        done = next->end > done ? next->end : done;
    }
    add_stretch(record, done, record->length, SEGUE_GENE_NONE);
    free(list.items);
    return overlapped;
}
