/* What the general kernels can be asked to do. Host and kernels share these. */
#ifndef SEGUE_NN_OPS_MODES_H
#define SEGUE_NN_OPS_MODES_H

/* Beside the forms of forms.h: one float32 stands for the whole row. */
#define FORM_SPREAD 4u

/* nn_map, of a and b. */
#define MAP_COPY 0u
#define MAP_EXP 1u
#define MAP_LOG 2u
#define MAP_ACTIVATE 3u
#define MAP_SLOPE 4u /* the activation's slope at a, times b; only from here on is b read */
#define MAP_ADD 5u
#define MAP_SUBTRACT 6u
#define MAP_MULTIPLY 7u
#define MAP_DIVIDE 8u
#define MAP_AT_PLACE 9u /* a at the element that b names, as FOLD_PLACE does; elsewhere 0 */
/* From here on the result is words, which are neither scaled nor shifted. */
#define MAP_WHERE 10u /* a where c is not 0, and otherwise b; a missing one is zeros */
#define MAP_CAST 11u
#define MAP_LESS 12u /* these three follow segue_relation */
#define MAP_LESS_OR_EQUAL 13u
#define MAP_EQUAL 14u

/* nn_fold and team_fold. */
#define FOLD_SUM 0u
#define FOLD_MAX 1u   /* NaN counts as the largest */
#define FOLD_LEAST 2u /* of the bits, as unsigned numbers */
#define FOLD_PLACE 3u /* the number of the first element that equals the given maximum, as bits */

/* nn_softmax. */
#define SOFTMAX 0u
#define LOG_SOFTMAX 1u
#define SOFTMAX_GRADIENT 2u
#define LOG_SOFTMAX_GRADIENT 3u

/* nn_running. */
#define RUNNING_SUM 0u
#define RUNNING_LOG_SUM 1u
#define RUNNING_LOG_SUM_GRADIENT 2u

/* What a stage of ranking reads. */
#define RANK_FLOATS 0u  /* the largest first */
#define RANK_INDICES 1u /* the lowest first, and negative ones last */
#define RANK_KEYS 2u    /* what the previous stage wrote */

#define SCATTER_BLOCK 64u

#endif
