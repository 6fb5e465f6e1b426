// Whether a whole workgroup may return before a barrier. PoCL cannot be trusted with that.
#ifdef POCL_DEVICE_ADDRESS_BITS
#define MAY_RETURN_EARLY (THREADS == 1u)
#else
#define MAY_RETURN_EARLY true
#endif
