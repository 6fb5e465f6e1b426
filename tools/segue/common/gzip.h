/* Reading a file that is plain, or compressed with gzip or bgzip. A fault ends the process. */
#ifndef SEGUE_TOOL_GZIP_H
#define SEGUE_TOOL_GZIP_H

#include <zlib.h>

enum { GZIP_BLOCK_BYTES = 1 << 17 };

/* For gzclose. */
gzFile gzip_open(const char *path);

/* Returns how many bytes it gave, which is 0 only at the end. */
int gzip_read(gzFile file, char block[GZIP_BLOCK_BYTES]);

#endif
