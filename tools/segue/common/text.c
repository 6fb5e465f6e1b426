#include "text.h"

#include "arrays.h"

#include <jansson.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

char *format_text(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int64_t bytes = (int64_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = allocate(bytes, 1);
    va_start(arguments, format);
    vsnprintf(text, (size_t)bytes, format, arguments);
    va_end(arguments);
    return text;
}

char *printable_text(const char *text)
{
    json_t *string = json_string(text);
    /* XML forbids U+FFFE and U+FFFF too. */
    bool sound = string && !strstr(text, "\xEF\xBF\xBE") && !strstr(text, "\xEF\xBF\xBF");
    json_decref(string);
    char *copy = format_text("%s", text);
    for (unsigned char *c = (unsigned char *)copy; *c; c++)
        if (*c < ' ' || (*c > '~' && !sound))
            *c = *c < ' ' ? ' ' : '?';
    return copy;
}

const char *file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
