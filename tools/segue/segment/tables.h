/* Segments and tracks as CSV or TSV, for input of any format. Positions count from 0. */
#ifndef SEGUE_TOOL_SEGMENT_TABLES_H
#define SEGUE_TOOL_SEGMENT_TABLES_H

#include "formats.h"

extern const struct writer SEGMENT_TABLE_WRITER, TRACK_TABLE_WRITER;

/* A spreadsheet would run text that begins with one of these, so an apostrophe is put before it. */
#define FORMULA_MARKS "=+-@"

/* Whether a file of predictions has a row for each segment. That format then reads it. */
bool is_segment_table(const char *path);
extern const struct format SEGMENT_TABLE_FORMAT;

#endif
