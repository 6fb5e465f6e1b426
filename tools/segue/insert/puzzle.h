/* One generated example of a planning task. Its tokens are numbers of nodes or of cells. */
#ifndef SEGUE_TOOL_INSERT_PUZZLE_H
#define SEGUE_TOOL_INSERT_PUZZLE_H

#include <segue/insertion.h>

enum { PUZZLE_MAX_PROMPT = 128 };

struct puzzle {
    int32_t prompt[PUZZLE_MAX_PROMPT], path[SEGUE_INSERTION_MAX_LENGTH];
    int prompt_length, path_length;
    uint64_t hash; /* the same for two that must not be split between training and testing */
};

#endif
