#include "text_file.h"

#include "arrays.h"
#include "gzip.h"
#include "report.h"
#include "text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Returns the text's new end. */
static char *unify_line_ends(struct text_file *file, char *text, char *end)
{
    if (!file->after_return && !memchr(text, '\r', (size_t)(end - text)))
        return end;
    char *to = text;
    bool after_return = file->after_return;
    for (; text < end; text++) {
        char byte = *text;
        if (byte != '\n' || !after_return)
            *to++ = (char)(byte == '\r' ? '\n' : byte);
        after_return = byte == '\r';
    }
    file->after_return = after_return;
    return to;
}

/* Adds a block to what is unread, and leaves room for one more byte. Returns false at the end. */
static bool fill(struct text_file *file)
{
    int64_t unread = file->end - file->begin;
    file->buffer = make_room(file->buffer, file->end + GZIP_BLOCK_BYTES + 1, &file->capacity, 1);
    if (file->begin)
        memmove(file->buffer, file->buffer + file->begin, (size_t)unread);
    char *block = file->buffer + unread;
    int bytes = gzip_read(file->gzip, block);
    if (memchr(block, 0, (size_t)bytes))
        fail("%s is not text, as it holds a zero byte; save it in UTF-8, plain or with gzip",
             file->path);
    file->begin = 0;
    file->end = unify_line_ends(file, block, block + bytes) - file->buffer;
    return bytes > 0;
}

struct text_file text_file_open(const char *path)
{
    struct text_file file = {.path = path, .gzip = gzip_open(path)};
    fill(&file);
    if (file.end >= 3 && memcmp(file.buffer, "\xEF\xBB\xBF", 3) == 0)
        file.begin = 3;
    return file;
}

void text_file_close(struct text_file *file)
{
    gzclose(file->gzip);
    free(file->buffer);
}

int text_file_peek(struct text_file *file)
{
    while (file->begin == file->end)
        if (!fill(file))
            return EOF;
    return (unsigned char)file->buffer[file->begin];
}

int text_file_read(struct text_file *file, void *to, int most)
{
    while (file->end - file->begin < most && fill(file))
        continue;
    int bytes = file->end - file->begin < most ? (int)(file->end - file->begin) : most;
    memcpy(to, file->buffer + file->begin, (size_t)bytes);
    file->begin += bytes;
    return bytes;
}

char *text_file_line(struct text_file *file)
{
    if (text_file_peek(file) == EOF)
        return NULL;
    int64_t searched = 0;
    char *end;
    while (!(end = memchr(file->buffer + file->begin + searched, '\n',
                          (size_t)(file->end - file->begin - searched)))) {
        searched = file->end - file->begin;
        if (!fill(file))
            file->buffer[file->end++] = '\n';
    }
    char *line = file->buffer + file->begin;
    *end = '\0';
    file->begin = end + 1 - file->buffer;
    file->line++;
    return line;
}

void text_file_reject(const struct text_file *file, const char *format, ...)
{
    char problem[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    fail("%s, line %zu: %s", file->path, file->line, printable_text(problem));
}
