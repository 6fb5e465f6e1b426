// core/lanes.inc for CPU drivers: one thread holds all of a team's lanes in a vector.
#if PACK > 1
#define VECTOR_LANES

// Arrays live in memory here, so unrolling only has to keep the vector units busy.
#define FOR_SLOTS _Pragma("unroll 16") for
#define FOR_SETUP FOR_ROLLED

#define pack OF_WIDTH(float)
#define PACK_OF(x) ((pack)(x))
#define PACK_LANE(x, lane) ((float *)&(x))[lane]
#define PACK_SHARED(array, first, width) OF_WIDTH(vload)(0, array + (first))
#define PACK_BUFFER(buffer, first) OF_WIDTH(as_float)(OF_WIDTH(vload)(0, buffer + (first)))

#if PACK == 16
#define OF_WIDTH(name) name##16
#define LANE_NUMBERS ((pack)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15))
#define EACH_LANE(of, n)                                                                           \
    of(0, n), of(1, n), of(2, n), of(3, n), of(4, n), of(5, n), of(6, n), of(7, n), of(8, n),      \
        of(9, n), of(10, n), of(11, n), of(12, n), of(13, n), of(14, n), of(15, n)
#elif PACK == 8
#define OF_WIDTH(name) name##8
#define LANE_NUMBERS ((pack)(0, 1, 2, 3, 4, 5, 6, 7))
#define EACH_LANE(of, n)                                                                           \
    of(0, n), of(1, n), of(2, n), of(3, n), of(4, n), of(5, n), of(6, n), of(7, n)
#else
#define OF_WIDTH(name) name##4
#define LANE_NUMBERS ((pack)(0, 1, 2, 3))
#define EACH_LANE(of, n) of(0, n), of(1, n), of(2, n), of(3, n)
#endif

// Lanes from `first` on of two packs laid end to end. Swizzles would do, but not for every width.
#define LANE_AFTER(lane, n) ((lane) + (n))
#define WINDOW(low, high, first) __builtin_shufflevector(low, high, EACH_LANE(LANE_AFTER, first))

// The drivers' own fmax, rint, exp2 and log2 are calls that also handle NaN and denormals.
#define pack_max(a, b) ((a) > (b) ? (a) : (b))

// 2^x within 1e-7, exactly 1 at 0 and exactly 0 below -127.
#define DEFINE_EXP2(name, real, as_real, as_bits)                                                  \
    FUNCTION real name(real x)                                                                     \
    {                                                                                              \
        _Pragma("OPENCL FP_CONTRACT ON") x = x > -127.0f ? x : (real)(-127.0f);                    \
        x = x < 128.0f ? x : (real)(128.0f);                                                       \
        real biased = x + 12583039.0f; /* its low bits are round(x) + 127 */                       \
        real f = x - (biased - 12583039.0f);                                                       \
        real p = f * 1.32647273e-3f + 9.67151273e-3f;                                              \
        p = (((p * f + 5.55073358e-2f) * f + 2.40222424e-1f) * f + 6.93147004e-1f) * f + 1.0f;     \
        return p * as_real(as_bits(biased) << 23);                                                 \
    }
DEFINE_EXP2(pack_exp2, pack, OF_WIDTH(as_float), OF_WIDTH(as_uint))
DEFINE_EXP2(scalar_exp2, float, as_float, as_uint)

// For positive normal x, by the series of atanh on a mantissa between sqrt(1/2) and sqrt(2).
FUNCTION float scalar_log2(float x)
{
#pragma OPENCL FP_CONTRACT ON
    int exponent = (as_int(x) - 0x3f3504f3) >> 23;
    float mantissa = as_float(as_uint(x) - ((uint)exponent << 23));
    float s = (mantissa - 1.0f) / (mantissa + 1.0f);
    float z = s * s;
    float series = (z * 0.43296843f + 0.576643302f) * (z * z) + (z * 0.961800011f + 2.88539008f);
    return s * series + (float)exponent;
}

#define pack_log2 log2
#undef fast_exp2
#undef fast_log2
#undef fmax
#define fast_exp2 scalar_exp2
#define fast_log2 scalar_log2
#define fmax pack_max
#undef rint
#define rint __builtin_rintf

#define COMBINE(a, b, by_max) ((by_max) ? pack_max(a, b) : (a) + (b))

FUNCTION float lanes_reduce(pack x, uint width, bool by_max)
{
#if PACK == 16
    float8 eight = COMBINE(x.lo, x.hi, by_max);
    float4 four = COMBINE(eight.lo, eight.hi, by_max);
#elif PACK == 8
    float4 four = COMBINE(x.lo, x.hi, by_max);
#else
    float4 four = x;
#endif
    float2 two = COMBINE(four.lo, four.hi, by_max);
    return COMBINE(two.x, two.y, by_max);
}

FUNCTION float lanes_pick(pack x, uint lane)
{
    return x[lane];
}

FUNCTION pack lanes_shift(pack x, float first)
{
    return WINDOW(PACK_OF(first), x, PACK - 1);
}

FUNCTION pack lanes_above(pack x, float none, bool by_max)
{
    x = WINDOW(x, PACK_OF(none), 1);
    x = COMBINE(x, WINDOW(x, PACK_OF(none), 1), by_max);
    x = COMBINE(x, WINDOW(x, PACK_OF(none), 2), by_max);
#if PACK > 4
    x = COMBINE(x, WINDOW(x, PACK_OF(none), 4), by_max);
#endif
#if PACK > 8
    x = COMBINE(x, WINDOW(x, PACK_OF(none), 8), by_max);
#endif
    return x;
}
#endif
