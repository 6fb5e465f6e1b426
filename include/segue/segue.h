/* The whole public API, but for segue/opencl.h and segue/vulkan.h, which need those APIs' headers.
 */
#ifndef SEGUE_SEGUE_H
#define SEGUE_SEGUE_H

#include <segue/alternatives.h>
#include <segue/cascade.h>
#include <segue/context.h>
#include <segue/durations.h>
#include <segue/early_exit.h>
#include <segue/hysteresis.h>
#include <segue/insertion.h>
#include <segue/interop.h>
#include <segue/multi_exit.h>
#include <segue/nn.h>
#include <segue/notes.h>
#include <segue/npy.h>
#include <segue/pal.h>
#include <segue/pal_layers.h>
#include <segue/pretrained.h>
#include <segue/recording.h>
#include <segue/segment_metrics.h>
#include <segue/segmenter.h>
#include <segue/semicrf.h>
#include <segue/status.h>
#include <segue/stream.h>
#include <segue/tensor.h>
#include <segue/training.h>
#include <segue/transformer.h>
#include <segue/uncertainty.h>
#include <segue/weights_file.h>

#endif
