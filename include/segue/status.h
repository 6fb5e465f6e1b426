/* How calls report failure. The library never prints, exits or aborts. */
#ifndef SEGUE_STATUS_H
#define SEGUE_STATUS_H

#if defined(__GNUC__)
#define SEGUE_API __attribute__((visibility("default")))
#else
#define SEGUE_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef enum segue_status {
    SEGUE_OK = 0,
    SEGUE_BAD_ARGUMENT,  /* a missing argument, or one of the wrong shape or type */
    SEGUE_BAD_VALUE,     /* a kernel met a value such as NaN; reported by the next wait or read */
    SEGUE_PAST_LIMIT,    /* a size beyond what the library or the device supports */
    SEGUE_NO_DEVICE,     /* nothing matches the device that was asked for */
    SEGUE_OUT_OF_MEMORY, /* on the host or on the device */
    SEGUE_DEVICE_FAILED, /* the driver refused a call, or the device was lost */
    SEGUE_BAD_FILE,      /* a file could not be read, written or understood */
} segue_status;

/* Calls that have no context describe a failure here. They also accept NULL for it. */
typedef struct segue_error {
    char message[512];
} segue_error;

/* A short phrase for a status, such as "out of memory". */
SEGUE_API const char *segue_status_name(segue_status status);

/* The library's version, as "major.minor.patch". */
SEGUE_API const char *segue_version(void);

#ifdef __cplusplus
}
#endif
#endif
