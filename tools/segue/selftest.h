/* What the checks of `selftest` share. */
#ifndef SEGUE_TOOL_SELFTEST_H
#define SEGUE_TOOL_SELFTEST_H

#include <jansson.h>
#include <segue/context.h>

/* The larger of `worst` and this error, as multiples of the tolerance. NaN is infinitely bad. */
double worse(double worst, double found, double expected, double tolerance);

/* Adds a check to the list, and returns its object. */
json_t *add_check(json_t *checks, const char *name, const char *op, double error);

/* Checks the main operations of neural networks and their gradients, in each precision that the
 * device has. */
void check_networks(segue_context *context, uint64_t seed, json_t *checks);

/* Checks the Preisach scan and the gradient of its measure, in both modes. */
void check_pal(segue_context *context, uint64_t seed, json_t *checks);

#endif
