/* Following forward Viterbi's pointers over a window, to learn where each hypothesis came from. */
#ifndef SEGUE_SEMICRF_STREAM_SURVIVORS_H
#define SEGUE_SEMICRF_STREAM_SURVIVORS_H

#include "internal.h"
#include "slot.h"

/* Brings the draft's nodes from the start of the window, where its length still is, to the end,
 * where its weights already are. `pointers` is [rows][C], and `slot` has the maxima at the end.
 * False, with nothing changed, if there is no memory. */
bool segue_stream_follow_pointers(segue_stream *stream, const uint32_t *pointers, uint32_t rows,
                                  stream_slot slot);

#endif
