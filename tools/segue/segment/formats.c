#include "formats.h"

#include <string.h>
#include <strings.h>

static bool ends_with(const char *text, size_t length, const char *end)
{
    size_t bytes = strlen(end);
    return length >= bytes && strncasecmp(text + length - bytes, end, bytes) == 0;
}

bool has_extension(const char *path, const char *const *extensions)
{
    size_t length = strlen(path);
    if (ends_with(path, length, ".gz"))
        length -= strlen(".gz");
    while (*extensions && !ends_with(path, length, *extensions))
        extensions++;
    return *extensions != NULL;
}
