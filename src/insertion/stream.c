#include "stream.h"

#include "src/core/shuffle.h"

/* What the second word of a random number is for; a draw's key has its own number from DRAW on. */
enum { SHUFFLE, STEPS, DRAW };

static void shuffle(insertion_stream *stream)
{
    shuffled_order(segue_insertion_random(stream->seed, stream->taken, SHUFFLE), stream->count,
                   stream->order);
}

void segue_insertion_rewind(insertion_stream *stream)
{
    stream->taken = 0;
    shuffle(stream);
}

void segue_insertion_deal(insertion_stream *stream, insertion_draws *draws, int64_t draws_each)
{
    segue_insertion_clear_draws(draws);
    for (;;) {
        const segue_insertion_example *example =
            &stream->examples[stream->order[stream->taken % stream->count]];
        const int64_t length = example->target.length,
                      rows = insertion_rows_of(example->prompt, length);
        const int64_t steps =
            (int64_t)(segue_insertion_random(stream->seed, stream->taken, STEPS) % (length + 1));
        if (!insertion_has_room(&draws->batch, rows) ||
            !insertion_draws_fit(draws, draws_each, insertion_rows_of(example->prompt, steps)))
            return;
        segue_insertion_put_sequence(&draws->batch, example, rows);
        for (int64_t draw = 0; draw < draws_each; draw++)
            segue_insertion_put_draw(
                draws, steps, segue_insertion_random(stream->seed, stream->taken, DRAW + draw));
        if (++stream->taken % stream->count == 0)
            shuffle(stream);
    }
}
