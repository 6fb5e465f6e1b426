/* The names of a model's parameters and tensors. */
#ifndef SEGUE_NN_NAMES_H
#define SEGUE_NN_NAMES_H

#include <stdarg.h>
#include <stdio.h>

typedef struct model_name {
    char text[256];
} model_name;

__attribute__((format(printf, 1, 2))) static inline model_name name_of(const char *format, ...)
{
    model_name name;
    va_list values;
    va_start(values, format);
    vsnprintf(name.text, sizeof name.text, format, values);
    va_end(values);
    return name;
}

#endif
