#include "fasta.h"

#include "arrays.h"
#include "report.h"
#include "text.h"
#include "text_file.h"

#include <kseq.h>

struct fasta;
static int read_more(struct fasta *fasta, void *to, int most);

KSEQ_INIT(struct fasta *, read_more) // NOLINT: klib's code

/* IUPAC's codes, then masked bases and gaps. */
#define BASES "ACGTURYSWKMBDHVNacgturyswkmbdhvnXx-.*"
#define BLANKS " \t"

struct fasta {
    struct text_file file;
    kseq_t *parser;
    json_t *numbers; /* of the records so far, from 1, by name */
};

/* A sequence ends early once it is past the limit. */
static int read_more(struct fasta *fasta, void *to, int most)
{
    bool is_too_long = fasta->parser->seq.l > SEGUE_SEGMENTER_MAX_LENGTH;
    return is_too_long ? 0 : text_file_read(&fasta->file, to, most);
}

static void skip_comments(struct text_file *file)
{
    for (int byte; (byte = text_file_peek(file)) != '>';) {
        if (byte == EOF)
            fail("%s has no sequence", file->path);
        const char *line = text_file_line(file);
        if (!strchr(";#", line[strspn(line, BLANKS)]))
            text_file_reject(file, "expected a FASTA header, which begins with >, but got '%.40s'",
                             line);
    }
}

/* kseq counts no lines, so the place of a fault is found by reading the file again. */
static struct text_file reopen_at_header(const struct fasta *fasta, int64_t number)
{
    struct text_file file = text_file_open(fasta->file.path);
    for (const char *line; number > 0 && (line = text_file_line(&file));)
        number -= *line == '>';
    return file;
}

static _Noreturn void reject_letters(const struct fasta *fasta, int64_t number)
{
    struct text_file file = reopen_at_header(fasta, number);
    for (const char *line; (line = text_file_line(&file));) {
        size_t sound = strspn(line, BASES BLANKS);
        if (line[sound])
            text_file_reject(&file, "'%.1s' in column %zu is not a nucleotide's code", line + sound,
                             sound + 1);
    }
    fail("%s changed while it was read", file.path);
}

static char *read_name(const struct fasta *fasta, int64_t number)
{
    const kseq_t *parser = fasta->parser;
    const char *header = parser->name.l || !parser->comment.l ? parser->name.s : parser->comment.s;
    header += strspn(header, BLANKS);
    char *name = format_text("%.*s", (int)strcspn(header, BLANKS), header);
    json_t *earlier = json_object_get(fasta->numbers, name);
    if (!*name || earlier) {
        struct text_file file = reopen_at_header(fasta, number);
        if (!earlier)
            text_file_reject(&file, "the header has no name");
        text_file_reject(&file, "line %zu has the name '%.100s' too",
                         reopen_at_header(fasta, json_integer_value(earlier)).line, name);
    }
    json_object_set_new_nocheck(fasta->numbers, name, json_integer(number));
    return name;
}

/* Returns false at a character that is neither a base nor a blank. */
static bool remove_blanks(kstring_t *sequence)
{
    char *to = sequence->s + strspn(sequence->s, BASES);
    for (const char *from = to; *from;) {
        size_t blanks = strspn(from, BLANKS), bases = strspn(from + blanks, BASES);
        if (!blanks)
            return false;
        memmove(to, from + blanks, bases);
        to += bases;
        from += blanks + bases;
    }
    sequence->l = (size_t)(to - sequence->s);
    return true;
}

struct fasta *fasta_open(const char *path)
{
    struct fasta *fasta = allocate(1, sizeof *fasta);
    fasta->file = text_file_open(path);
    skip_comments(&fasta->file);
    fasta->parser = kseq_init(fasta);
    fasta->numbers = json_object();
    return fasta;
}

void fasta_close(struct fasta *fasta)
{
    json_decref(fasta->numbers);
    kseq_destroy(fasta->parser);
    text_file_close(&fasta->file);
    free(fasta);
}

bool fasta_next(struct fasta *fasta, struct record *record)
{
    kseq_t *parser = fasta->parser;
    int status = kseq_read(parser);
    int64_t number = (int64_t)json_object_size(fasta->numbers) + 1;
    if (parser->seq.l > SEGUE_SEGMENTER_MAX_LENGTH) {
        struct text_file file = reopen_at_header(fasta, number);
        text_file_reject(&file, "the sequence is longer than the limit of %d bases",
                         SEGUE_SEGMENTER_MAX_LENGTH);
    }
    if (status == -1)
        return false;
    /* kseq takes a line that begins with + or @ for FASTQ's. */
    if (status < 0 || parser->last_char != '>' || !remove_blanks(&parser->seq))
        reject_letters(fasta, number);
    record->name = read_name(fasta, number);
    record->length = (int64_t)parser->seq.l;
    char *fitted = realloc(parser->seq.s, parser->seq.l + 1);
    record->data = fitted ? fitted : parser->seq.s;
    parser->seq = (kstring_t){0};
    return true;
}
