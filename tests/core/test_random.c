#include "support.h"

#include "draw_numbers.kernel.h"

#include <math.h>

DEVICE_TEST(random, gives_the_known_answers_of_threefry)
{
    enum { DRAWS = 3 };
    static const uint32_t given[DRAWS][4] = {{0, 0, 0, 0},
                                             {0xffffffff, 0xffffffff, 0xffffffff, 0xffffffff},
                                             {0x13198a2e, 0x03707344, 0x243f6a88, 0x85a308d3}};
    static const uint32_t expected[DRAWS][2] = {
        {0x6b200159, 0x99ba4efe}, {0x1cb996fc, 0xbb002be7}, {0xc4923a9c, 0x483df7a0}};
    struct {
        uint32_t bits[2];
        float uniform, exponential;
    } got[DRAWS];
    segue_tensor *words;
    OK(segue_tensor_create(context, SEGUE_INT32, SEGUE_SHAPE(DRAWS, 4), given, &words));
    segue_work work = segue_work_begin(context);
    launch_draw_numbers(&work, (segue_grid){.threads = DRAWS, .groups = {1}},
                        &(draw_numbers_launch){.words = segue_tensor_span(words)});
    OK(segue_work_end(&work));
    OK(segue_tensor_read(words, got, sizeof got));

    for (int i = 0; i < DRAWS; i++) {
        cr_expect_arr_eq(got[i].bits, expected[i], sizeof expected[i]);
        cr_expect(got[i].uniform > 0 && got[i].uniform < 1);
        cr_expect_float_eq(got[i].uniform, given[i][0] * 0x1p-32, 1e-7);
        cr_expect_float_eq(got[i].exponential / -log1pf(-got[i].uniform), 1, 1e-4);
    }
}
