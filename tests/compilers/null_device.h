/* The first Vulkan device, opened only to build pipelines, which is all that RADV's null device
 * can do. It stays open until the process ends. */
#ifndef TESTS_COMPILERS_NULL_DEVICE_H
#define TESTS_COMPILERS_NULL_DEVICE_H

#include "backends/backend.h"

segue_status open_null_device(segue_error *error, segue_device **device);

#endif
