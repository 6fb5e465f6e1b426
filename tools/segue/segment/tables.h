/* Segments and tracks as CSV or TSV, for input of any format. Positions count from 0. */
#ifndef SEGUE_TOOL_SEGMENT_TABLES_H
#define SEGUE_TOOL_SEGMENT_TABLES_H

#include "formats.h"

extern const struct writer SEGMENT_TABLE_WRITER, TRACK_TABLE_WRITER;

#endif
