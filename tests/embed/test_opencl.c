#include "application.h"

static segue_status wrap(opencl_application *app, cl_mem buffer, size_t offset, int64_t count,
                         segue_tensor **tensor)
{
    return segue_opencl_wrap(app->base.context, buffer, offset, SEGUE_INT32, SEGUE_SHAPE(count),
                             tensor);
}

/* The tensor has the only reference to its buffer. */
static segue_status wrap_new(opencl_application *app, cl_mem_flags flags, void *host,
                             segue_tensor **tensor)
{
    cl_mem buffer = clCreateBuffer(app->opencl, flags, 32, host, NULL);
    cr_assert_not_null(buffer);
    segue_status status = wrap(app, buffer, 0, 8, tensor);
    OPENCL(clReleaseMemObject(buffer));
    return status;
}

API_TEST(opencl, a_sub_buffer_is_a_part_of_its_parent)
{
    cl_mem part = clCreateSubBuffer(app->buffer, 0, CL_BUFFER_CREATE_TYPE_REGION,
                                    &(cl_buffer_region){2048, 400}, NULL);
    segue_tensor *tensor;
    FAILS(wrap(app, part, 4, 100, &tensor), SEGUE_BAD_ARGUMENT, "the 400 bytes");
    OK(wrap(app, part, 4, 99, &tensor));
    OPENCL(clReleaseMemObject(part));
    segue_span span = segue_tensor_span(tensor);
    cr_expect(segue_spans_overlap(span, segue_tensor_span(wrap_words(&app->base, 513, 1))));
    cr_expect_not(segue_spans_overlap(span, segue_tensor_span(wrap_words(&app->base, 512, 1))));
    OK(add_two(tensor));
    OK(segue_wait(context));
    expect_changed(&app->base, 513, 99, 515, 1);
}

API_TEST(opencl, obeys_a_buffers_flags)
{
    _Alignas(16) int32_t words[9] = {0, 1, 2, 3, 4, 5, 6, 7};
    segue_tensor *tensor, *own = zeros(context, 8);
    OK(wrap_new(app, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, words, &tensor));
    OK(add_one(own, tensor));
    FAILS(add_one(tensor, own), SEGUE_BAD_ARGUMENT, "kernels may only read");

    OK(wrap_new(app, CL_MEM_HOST_NO_ACCESS, NULL, &tensor));
    FAILS(segue_tensor_read(tensor, words, 32), SEGUE_BAD_ARGUMENT, "may not read");
    FAILS(segue_tensor_write(tensor, words, 32), SEGUE_BAD_ARGUMENT, "may not write");
    OK(add_one(tensor, own));
    OK(add_one(own, tensor));
    expect_words(own, 3, 1);

    FAILS(wrap_new(app, CL_MEM_WRITE_ONLY, NULL, &tensor), SEGUE_BAD_ARGUMENT, "WRITE_ONLY");
    FAILS(wrap_new(app, CL_MEM_USE_HOST_PTR, words + 1, &tensor), SEGUE_BAD_ARGUMENT,
          "multiple of 16");
}

API_TEST(opencl, gives_back_its_references)
{
    cl_uint before, during, after;
    OPENCL(clGetMemObjectInfo(app->buffer, CL_MEM_REFERENCE_COUNT, sizeof before, &before, NULL));
    segue_tensor *first = wrap_words(&app->base, 0, 4), *second = wrap_words(&app->base, 4, 4);
    segue_tensor_destroy(first);
    OPENCL(clGetMemObjectInfo(app->buffer, CL_MEM_REFERENCE_COUNT, sizeof during, &during, NULL));
    segue_tensor_destroy(second);
    OK(segue_wait(context));
    OPENCL(clGetMemObjectInfo(app->buffer, CL_MEM_REFERENCE_COUNT, sizeof after, &after, NULL));
    cr_expect(during == before + 1 && after == before, "%u, %u, %u", before, during, after);
}

API_TEST(opencl, refuses_objects_of_another_context)
{
    cl_context other = clCreateContext(NULL, 1, &app->device, NULL, NULL, NULL);
    cl_mem buffer = clCreateBuffer(other, CL_MEM_READ_WRITE, 32, NULL, NULL);
    cl_event events[] = {clCreateUserEvent(other, NULL), NULL};
    segue_tensor *tensor;
    FAILS(wrap(app, buffer, 0, 8, &tensor), SEGUE_BAD_ARGUMENT, "no buffer of the queue's");
    FAILS(wrap(app, NULL, 0, 8, &tensor), SEGUE_BAD_ARGUMENT, "buffer is NULL");
    FAILS(segue_opencl_wait(context, 1, events), SEGUE_BAD_ARGUMENT, "events[0] is no event");
    FAILS(segue_opencl_wait(context, 1, events + 1), SEGUE_BAD_ARGUMENT, "events[0] is no event");
    FAILS(segue_opencl_wait(context, 1, NULL), SEGUE_BAD_ARGUMENT, "events is NULL");
    FAILS(segue_opencl_signal(context, NULL), SEGUE_BAD_ARGUMENT, "event is NULL");
    OK(segue_opencl_wait(context, 0, NULL));
    OK(segue_wait(context));
    OPENCL(clSetUserEventStatus(events[0], CL_COMPLETE));
    OPENCL(clReleaseEvent(events[0]));
    OPENCL(clReleaseMemObject(buffer));
    OPENCL(clReleaseContext(other));
}

API_TEST(opencl, refuses_a_bad_queue)
{
    segue_error error;
    cl_command_queue unordered = clCreateCommandQueue(app->opencl, app->device,
                                                      CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    REFUSES(segue_opencl_context_create(unordered, NULL, &context, &error), "out of order");
    cr_expect_null(context);
    OPENCL(clReleaseCommandQueue(unordered));
    REFUSES(segue_opencl_context_create(NULL, NULL, &context, &error), "queue is NULL");
    REFUSES(segue_opencl_context_create(app->queue, NULL, NULL, &error), "context is NULL");
    REFUSES(segue_opencl_context_create(app->queue, &(segue_context_params){.device = "vulkan"},
                                        &context, &error),
            "params.device");
}
