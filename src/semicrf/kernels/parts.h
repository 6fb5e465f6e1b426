/* Whether a call's rows are whole sequences or a part of a stream, for host and kernels alike. */
#ifndef SEGUE_SEMICRF_PARTS_H
#define SEGUE_SEMICRF_PARTS_H

#define NOT_A_PART 0u
#define FIRST_PART 1u /* the sequence goes on after the rows */
#define LATER_PART 2u /* and it began before them */

#endif
