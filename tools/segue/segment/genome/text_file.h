/* A text file of any size, plain or gzipped, read from first to last. It comes without a byte order
 * mark and with \n for every kind of line end. */
#ifndef SEGUE_TOOL_GENOME_TEXT_FILE_H
#define SEGUE_TOOL_GENOME_TEXT_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct text_file {
    const char *path;
    size_t line; /* the number of the one that text_file_line gave last */
    struct gzFile_s *gzip;
    char *buffer;
    int64_t begin, end, capacity;
    bool after_return;
};

struct text_file text_file_open(const char *path);
void text_file_close(struct text_file *file);

/* The next byte, which stays unread, or EOF. */
int text_file_peek(struct text_file *file);

/* Returns how many bytes it gave, which is less than `most` only at the end, as kseq needs. */
int text_file_read(struct text_file *file, void *to, int most);

/* The next line without its end, or NULL. It may be changed, and lasts until the next call. */
char *text_file_line(struct text_file *file);

/* Fails with the place of the last line. */
__attribute__((format(printf, 2, 3))) _Noreturn void text_file_reject(const struct text_file *file,
                                                                      const char *format, ...);

#endif
