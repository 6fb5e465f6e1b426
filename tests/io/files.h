/* Files in a folder that lasts for one test. */
#ifndef TESTS_IO_FILES_H
#define TESTS_IO_FILES_H

#include <stddef.h>

typedef struct path {
    char text[512];
} path;

/* For TestSuite's .init and .fini. */
void make_folder(void);
void remove_folder(void);

path path_of(const char *name);
int files_in_folder(void);
path write_file(const char *name, const void *data, size_t bytes);

/* A safetensors file with this header, which is not padded. */
path write_safetensors(const char *header, const void *data, size_t bytes);

#endif
