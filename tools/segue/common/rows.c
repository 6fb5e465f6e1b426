#include "rows.h"

#include "arrays.h"
#include "gzip.h"
#include "report.h"

#include <csv.h>
#include <iconv.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define UTF8_MARK "\xEF\xBB\xBF"
#define UTF8_MINUS "\xE2\x88\x92"

enum { SAMPLED_LINES = 2000 };

/* Frees `data`. Like that, the result has a zero after its `bytes`. */
static char *convert_utf16(const char *path, char *data, size_t *bytes)
{
    size_t capacity = 2 * *bytes;
    char *text = allocate((int64_t)capacity + 1, 1), *from = data, *to = text;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1 || iconv(converter, &from, bytes, &to, &capacity) == (size_t)-1)
        fail("cannot read %s as UTF-16; save it as UTF-8", path);
    iconv_close(converter);
    free(data);
    *bytes = (size_t)(to - text);
    return text;
}

static char *read_bytes(const char *path, size_t *bytes)
{
    gzFile file = gzip_open(path);
    char *data = NULL;
    int64_t count = 0, capacity = 0;
    for (int added = 1; added > 0; count += added) {
        data = make_room(data, count + GZIP_BLOCK_BYTES, &capacity, 1);
        added = gzip_read(file, data + count);
    }
    gzclose(file);
    data[count] = '\0';
    *bytes = (size_t)count;
    return data;
}

char *read_text(const char *path)
{
    size_t bytes;
    char *text = read_bytes(path, &bytes);
    if (strncmp(text, "\xFF\xFE", 2) == 0 || strncmp(text, "\xFE\xFF", 2) == 0)
        text = convert_utf16(path, text, &bytes);
    if (strlen(text) != bytes)
        fail("%s is not text, as it holds a zero byte; save it as CSV or plain text, in UTF-8",
             path);
    char *to = text;
    for (const char *from = text + (strncmp(text, UTF8_MARK, 3) ? 0 : 3); *from; from++) {
        if (*from != '\r')
            *to++ = *from;
        else if (from[1] != '\n')
            *to++ = '\n';
    }
    *to = '\0';
    return text;
}

bool parse_number(const char *field, double *number)
{
    bool minus = strncmp(field, UTF8_MINUS, 3) == 0;
    char plain[128] = "-", *end;
    field += minus ? 3 : 0;
    size_t length = strlen(field);
    if (length == 0 || length + 2 > sizeof plain || strpbrk(field, "xX"))
        return false;
    memcpy(plain + minus, field, length + 1);
    char *comma = strchr(plain, ',');
    if (comma)
        *comma = '.';
    *number = strtod(plain, &end);
    return *end == '\0';
}

struct splitter {
    struct rows rows;
    struct row row; /* the one being read */
    char *free_characters;
    size_t line;
};

static void add_field(void *field, size_t bytes, void *user)
{
    struct splitter *splitter = user;
    if (bytes == 0 && splitter->rows.separator == ' ')
        return;
    splitter->row.fields[splitter->row.count++] = splitter->free_characters;
    if (bytes > 0)
        memcpy(splitter->free_characters, field, bytes);
    splitter->free_characters += bytes + 1;
}

static void end_row(int terminator, void *user)
{
    (void)terminator;
    struct splitter *splitter = user;
    struct row row = splitter->row;
    while (row.count > 0 && !*row.fields[row.count - 1])
        row.count--;
    if (row.count > 0)
        splitter->rows.items[splitter->rows.count++] = row;
    splitter->row =
        (struct row){row.fields + row.count, 0, splitter->line + 1, .after_gap = row.count == 0};
}

/* `open_quote` gets the line of a quotation mark that is never closed, or 0. */
static struct rows split(const char *text, char separator, size_t max_lines, size_t *open_quote)
{
    int64_t bytes = 0, lines = 1, separators = 0;
    for (; text[bytes] && (size_t)lines <= max_lines; bytes++) {
        lines += text[bytes] == '\n';
        separators += text[bytes] == separator;
    }
    struct rows rows = {.separator = separator,
                        .items = allocate(lines, sizeof *rows.items),
                        .fields = allocate(lines + separators, sizeof *rows.fields),
                        .characters = allocate(bytes + 1, 1)};
    struct splitter splitter = {rows, {.fields = rows.fields, .line = 1}, rows.characters, 1};
    struct csv_parser parser;
    csv_init(&parser, CSV_REPALL_NL);
    csv_set_delim(&parser, (unsigned char)separator);
    csv_set_blk_size(&parser, (size_t)bytes + 1);
    for (const char *line = text; line < text + bytes; splitter.line++) {
        size_t length = strcspn(line, "\n");
        length += line[length] == '\n';
        if (csv_parse(&parser, line, length, add_field, end_row, &splitter) != length)
            fail("out of host memory");
        line += length;
    }
    csv_set_opts(&parser, CSV_STRICT | CSV_STRICT_FINI);
    *open_quote = csv_fini(&parser, add_field, end_row, &splitter) ? splitter.row.line : 0;
    csv_free(&parser);
    return splitter.rows;
}

struct rows rows_split(const char *path, const char *text, char separator)
{
    size_t open_quote;
    struct rows rows = split(text, separator, SIZE_MAX, &open_quote);
    if (open_quote)
        fail("%s, line %zu: a quotation mark is never closed", path, open_quote);
    rows.path = path;
    return rows;
}

void rows_free(struct rows *rows)
{
    free(rows->items);
    free(rows->fields);
    free(rows->characters);
}

/* As commas leave in the middle of "1,5 -2,5", whose separator is the space. */
static bool joins_two_numbers(const struct row *row)
{
    for (size_t i = 1; i + 1 < row->count; i++) {
        const char *field = row->fields[i];
        if (strchr(field, ' ') && !field[strspn(field, "0123456789+-Ee ")])
            return true;
    }
    return false;
}

/* Counts the rows that fall into several fields with a number among them. */
static size_t count_tabular_rows(const char *text, char separator)
{
    size_t count = 0, open_quote;
    struct rows rows = split(text, separator, SAMPLED_LINES, &open_quote);
    for (const struct row *row = rows.items; row < rows.items + rows.count; row++) {
        bool has_number = false;
        for (size_t i = 0; i < row->count && row->count > 1; i++)
            has_number |= parse_number(row->fields[i], &(double){0});
        count += has_number && !(separator == ',' && joins_two_numbers(row));
    }
    rows_free(&rows);
    return count;
}

char find_separator(const char *text)
{
    /* Each may well be found inside the fields that an earlier one separates. */
    static const char SEPARATORS[] = {'\t', ';', '|', ',', ' '};
    size_t counts[COUNT_OF(SEPARATORS)], most = 0;
    for (size_t i = 0; i < COUNT_OF(SEPARATORS); i++) {
        counts[i] = count_tabular_rows(text, SEPARATORS[i]);
        most = counts[i] > most ? counts[i] : most;
    }
    for (size_t i = 0; i < COUNT_OF(SEPARATORS); i++)
        if (2 * counts[i] > most)
            return SEPARATORS[i];
    return ',';
}
