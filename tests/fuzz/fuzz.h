/* What the parts of the fuzzer share. fuzz.py has the table of what it is run on. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct fuzz_input {
    const uint8_t *data;
    size_t bytes;
    const char *path; /* of a file that holds the same */
} fuzz_input;

typedef void fuzz_target(fuzz_input input);

/* One of the library's readers, or NULL. */
fuzz_target *library_target(const char *name);

fuzz_target read_device_name;

/* Runs the tool in a process of its own, with the input in place of any word "{}". */
void run_command(char **words, fuzz_input input);

/* The linker's name for the tool's own main. */
int __real_main(int argc, char **argv);

#define EXPECT(condition)                                                                          \
    ((condition)                                                                                   \
         ? (void)0                                                                                 \
         : (fprintf(stderr, "%s:%d: expected %s\n", __FILE__, __LINE__, #condition), abort()))

#endif
