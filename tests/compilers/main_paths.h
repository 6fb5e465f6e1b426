/* The calls whose speed docs/performance.md reports, at their full sizes. */
#ifndef TESTS_COMPILERS_MAIN_PATHS_H
#define TESTS_COMPILERS_MAIN_PATHS_H

#include <segue/segue.h>

/* Their inputs are zeros, and their tensors are left to the context. */
segue_status take_main_paths(segue_context *context);

#endif
