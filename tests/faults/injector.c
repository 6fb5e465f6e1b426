#include "injector.h"

injection injected;

static bool is_alike(request first, request second)
{
    return first == second || (first <= JSON_MEMORY && second <= JSON_MEMORY);
}

bool is_refused(request what)
{
    size_t now = injected.moments++;
    if (injected.survey && now < MAX_MOMENTS)
        injected.survey[now] = what;
    if (injected.fault == NO_FAULT || now < injected.first_refused)
        return false;
    if (now == injected.first_refused)
        injected.refused = what;
    bool refused = now == injected.first_refused ||
                   (injected.fault == SHORTAGE && is_alike(what, injected.refused)) ||
                   (injected.fault == LOST_DEVICE && what >= DEVICE_OBJECT);
    injected.refusals += refused;
    return refused;
}
