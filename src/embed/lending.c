#include "src/embed/lending.h"

segue_status segue_lent_context_create(segue_device_source *source, const void *device,
                                       const segue_context_params *params, segue_context **context,
                                       segue_error *error)
{
    if (context)
        *context = NULL;
    if (params && params->device)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT,
                               "params.device is \"%.40s\"; expected NULL, as the device is given",
                               params->device);
    return segue_context_create_from(source, device, params, context, error);
}

segue_status segue_lent_check_context(segue_context *context, const segue_backend *backend,
                                      const char *call)
{
    if (!context)
        return SEGUE_BAD_ARGUMENT;
    if (context->driver->backend != backend || !context->device->is_lent)
        return segue_error_set(&context->error, SEGUE_BAD_ARGUMENT,
                               "%s needs a context from segue_%s_context_create", call,
                               backend->name);
    return SEGUE_OK;
}
