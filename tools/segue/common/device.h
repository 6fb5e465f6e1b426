/* The library's calls as the tool wants them: any failure ends the process with its message. */
#ifndef SEGUE_TOOL_DEVICE_H
#define SEGUE_TOOL_DEVICE_H

#include <segue/tensor.h>

#define DEVICE_NAMES "auto, opencl, vulkan, opencl:N or vulkan:N"

/* A misspelt name is bad usage, whereas an absent device is a failed run. */
void check_device_name(const char *name);

segue_context *open_device(const char *name);

/* Fills in `log`, if it is NULL. */
segue_context *open_device_with(segue_context_params params);

void check(const segue_context *context, segue_status status);

/* The same for a call without a context. The message follows the name of the file concerned. */
void check_on(const char *path, segue_status status, const segue_error *error);

/* `data` may be NULL, for zeros. */
segue_tensor *new_tensor(segue_context *context, segue_dtype dtype, segue_shape shape,
                         const void *data);

segue_tensor *new_hosted_tensor(segue_context *context, segue_dtype dtype, segue_shape shape,
                                segue_host_store store);

/* Waits, and returns a copy of the contents, to be freed. */
void *download(const segue_context *context, const segue_tensor *tensor);

/* Milliseconds since some fixed moment. */
double now_ms(void);

#endif
