/* Checks a graph against a float64 forward pass, and its gradients against that pass's central
 * differences. */
#ifndef TESTS_NN_HARNESS_H
#define TESTS_NN_HARNESS_H

#include "../semicrf/random.h"
#include "../tensors.h"

enum { MAX_INPUTS = 14, MAX_ARRAYS = 96 };

/* By default float32, standard normal, and differentiated. */
typedef struct test_input {
    segue_shape shape;
    const int32_t *integers; /* makes it int32 */
    const float *values;
    double mean, deviation; /* 0 means a deviation of 1 */
    bool is_constant;       /* its gradient is not asked for */
} test_input;

/* The case's inputs, integers too, and then the parameters that its graph made. */
typedef struct test_data {
    const void *settings;
    size_t count;
    double *arrays[MAX_ARRAYS];
    segue_shape shapes[MAX_ARRAYS];
    const char *names[MAX_ARRAYS]; /* of the parameters */
} test_data;

typedef struct test_case {
    const char *name;
    size_t input_count;
    test_input inputs[MAX_INPUTS];
    segue_value *(*build)(segue_graph *graph, segue_value *const *inputs, const void *settings);
    void (*reference)(const test_data *data, double *result);
    const void *settings;
    segue_precision precision;
    bool training;
    bool forward_only; /* as it is for an int32 result */
    bool unaligned;    /* every tensor starts 4 bytes into its memory */
    double tolerance;  /* in float32, relative to an array's typical size; 0 means 2e-5 */
    uint64_t seed;
    /* For a case too large for differences: adds an array's whole gradient to zeros. */
    void (*gradient)(const test_data *data, const double *pull, size_t array, double *gradient);
} test_case;

#define INPUTS(...)                                                                                \
    .input_count = sizeof((test_input[]){__VA_ARGS__}) / sizeof(test_input), .inputs = {__VA_ARGS__}

/* Also checks that a second, recorded run gives the same bits. */
void check_case(segue_context *context, const test_case *test);

/* NULL if the graph made no such parameter. */
const double *parameter_values(const test_data *data, const char *name);

size_t count_of(segue_shape shape);

/* These end the test if they fail. The context frees the tensors. */
segue_tensor *normal_tensor(segue_context *context, segue_shape shape, uint64_t seed);
segue_weights *make_weights(segue_context *context, uint64_t seed);
/* With SEGUE_TEST_TENSOR_CORES set, falling back from mixed precision is a failure. */
segue_graph *make_graph(segue_context *context, segue_graph_params params);

/* For the suite tensor_cores. Without them the test is skipped, or with that variable it fails. */
void require_tensor_cores(segue_context *context);

/* Runs the graph once and destroys it. Returns a tensor of the value. */
segue_tensor *evaluate(segue_context *context, segue_graph *graph, segue_value *value);

/* One body, given `context` and `precision`, as SUITE/NAME and as mixed/SUITE_NAME. */
#define PRECISION_TEST(suite, name)                                                                \
    static void suite##_##name##_in(segue_context *context, segue_precision precision);            \
    DEVICE_TEST(suite, name)                                                                       \
    {                                                                                              \
        suite##_##name##_in(context, SEGUE_FP32);                                                  \
    }                                                                                              \
    DEVICE_TEST(mixed, suite##_##name)                                                             \
    {                                                                                              \
        suite##_##name##_in(context, SEGUE_MIXED);                                                 \
    }                                                                                              \
    static void suite##_##name##_in(segue_context *context, segue_precision precision)

/* x times the identity. In mixed precision, an operation between two of these sees only float16. */
segue_value *through_product(segue_graph *graph, segue_value *x);

#endif
