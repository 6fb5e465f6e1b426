/* Identifying a Preisach model of hysteresis from measured input and output, and predicting with
 * it. All arrays are on the host and in the data's own units. See docs/hysteresis.md. */
#ifndef SEGUE_HYSTERESIS_H
#define SEGUE_HYSTERESIS_H

#include <segue/context.h>
#include <segue/notes.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SEGUE_HYSTERESIS_MIN_CELLS 3
#define SEGUE_HYSTERESIS_MAX_CELLS 128
#define SEGUE_HYSTERESIS_MAX_SAMPLES 4000000 /* in all the records of a fit */

/* The output is `offset` plus that of one PAL head in density mode (segue/pal.h). */
typedef struct segue_hysteresis {
    int64_t cells;   /* L */
    double *edges;   /* [L + 1], ascending */
    double *measure; /* [L, L], read on and below the diagonal */
    double offset;
} segue_hysteresis;

/* What the input did before a record's first sample. */
typedef enum segue_start {
    SEGUE_START_LOW,          /* came from negative saturation: every relay is off */
    SEGUE_START_HIGH,         /* came from positive saturation: every relay is on */
    SEGUE_START_DEMAGNETISED, /* swung about 0 with an amplitude that died away */
} segue_start;

typedef struct segue_record {
    const double *input;  /* [length], in the order of time */
    const double *output; /* [length]; only fitting reads it */
    int64_t length;
    segue_start start;
} segue_record;

typedef struct segue_hysteresis_params {
    int64_t cells; /* 0: from 8 to 48, by the number of samples */
    /* [cells + 1]. NULL: closest where the output moves most, with one cell past each end of the
     * input's range for the relays that only saturation switches. */
    const double *edges;
    bool non_negative; /* no mass is below 0 */
    /* The weight of the measure's roughness against the squared error; it has no unit.
     * 0: the one under which the data is likeliest. */
    double smoothing;
} segue_hysteresis_params;

/* Fits by least squares, and fills `model`, which is for segue_hysteresis_free. `params` may be
 * NULL, for the defaults. `smoothing`, unless NULL, gets the weight that was used. This call and
 * the next wait for the device, and cannot be recorded or measured. */
SEGUE_API segue_status segue_hysteresis_fit(segue_context *context, const segue_record *records,
                                            size_t count, const segue_hysteresis_params *params,
                                            segue_hysteresis *model, double *smoothing);

/* `output` gets a value for each sample, one record after another. The model may be the caller's
 * own. */
SEGUE_API segue_status segue_hysteresis_predict(segue_context *context,
                                                const segue_hysteresis *model,
                                                const segue_record *records, size_t count,
                                                double *output);

/* Writes a safetensors file, with `notes`, which may be NULL. The file is replaced only once the
 * new one is whole and on the disk. */
SEGUE_API segue_status segue_hysteresis_save(const segue_hysteresis *model, const char *path,
                                             const segue_note *notes, segue_error *error);

/* `notes`, unless NULL, gets a list for segue_notes_destroy. */
SEGUE_API segue_status segue_hysteresis_load(const char *path, segue_hysteresis *model,
                                             segue_note **notes, segue_error *error);

/* Frees the arrays of a fitted or loaded model, and zeroes it. A call that fails leaves it zeroed,
 * which is safe to free. */
SEGUE_API void segue_hysteresis_free(segue_hysteresis *model);

#ifdef __cplusplus
}
#endif
#endif
