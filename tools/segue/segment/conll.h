/* CoNLL columns: a token a line, and an empty line between sentences. */
#ifndef SEGUE_TOOL_SEGMENT_CONLL_H
#define SEGUE_TOOL_SEGMENT_CONLL_H

#include <stdbool.h>

/* Whether the file has a column of tags that mark some segment. */
bool looks_like_conll(const char *path);

#endif
