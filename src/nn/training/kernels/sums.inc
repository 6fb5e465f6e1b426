// Sums of squares that stay finite, as GLSL promises little about infinities and NaN.

#define TOO_LARGE 1e15f
#define TOO_LARGE_SQUARED 1e30f

SHARED(float, sums, THREADS);

// Ordered as the magnitudes are, with NaN above them all.
FUNCTION uint magnitude_bits(float x)
{
    return FLOAT_BITS(x) & 0x7fffffffu;
}

// Over the workgroup, in a fixed order. THREADS is a power of two.
HELPER float capped_sum(float x)
{
    for (uint distance = 1u; distance < THREADS; distance *= 2u) {
        SYNC_SHARED();
        sums[THREAD] = x;
        SYNC_SHARED();
        x += sums[THREAD ^ distance];
    }
    return min(x, TOO_LARGE_SQUARED);
}
