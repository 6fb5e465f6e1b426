#include "gzip.h"

#include "inputs.h"
#include "report.h"

gzFile gzip_open(const char *path)
{
    struct mapping checked = map_file(path);
    mapping_close(&checked);
    remember_read(path);
    gzFile file = gzopen(path, "rbe");
    if (!file)
        fail("cannot read %s", path);
    gzbuffer(file, GZIP_BLOCK_BYTES / 2);
    return file;
}

int gzip_read(gzFile file, char block[GZIP_BLOCK_BYTES])
{
    int bytes = gzread(file, block, GZIP_BLOCK_BYTES), error;
    const char *cause = gzerror(file, &error);
    if (error != Z_OK)
        fail("cannot read %s", cause); /* which begins with the path */
    return bytes;
}
