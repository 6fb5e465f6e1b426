// Which steps a scan's workgroup takes. The includer has included scan_inputs.inc, and declares
// `states`.
//
// A job is a run of steps of a whole sequence, or else chunks of one. In round 0 every chunk starts
// `run_up` steps early from a flat state. In a later round, each stretch of chunks is rerun from
// the first seam in it that crf_seams found broken.
#include "states.inc"

ARGUMENT(uint, chunked);
ARGUMENT(uint, round);
ARGUMENT(uint, run_up);
ARGUMENT(uint, spacing); // above 1: only every so many of a sequence's pieces get a workgroup
ARGUMENT(uint, first_group);
CUT(X, first_group);

#define NO_SLOT 0xffffffffu

HELPER uint own_piece()
{
    uint group = args.first_group + GROUP_X;
    if (args.spacing <= 1u)
        return group;
    uint each = (args.pieces_each + args.spacing - 1u) / args.spacing;
    return group / each * args.pieces_each + group % each * args.spacing;
}

// The job of the first chunk in the sequence of this workgroup's piece.
HELPER uint first_job_of(Piece piece)
{
    return JOB(own_piece()) - piece.index;
}

STRUCT(Job)
{
    uint step, first, stop; // the run-up goes from `step` to `first`, and the job's own steps on
    uint from;              // the slot with the state at `step`
    bool idle;
};

// `parity` is which of a whole sequence's two slots the previous launch wrote. With `one_more`, the
// sequence's total takes a step of its own.
HELPER Job find_job(Piece piece, uint parity, uint one_more)
{
    uint steps = piece.high - piece.low, first_job = first_job_of(piece);
    Job job;
    job.idle = piece.first == piece.last;
    job.from = starts_in_window(piece) ? NO_SLOT : SLOT_CARRIED_IN(WAY);
    job.step = job.first = args.first_step + piece.first - piece.low;
    job.stop = min(job.first + args.step_count, steps);
    if (args.chunked == 0u) {
        job.idle = job.idle || job.first >= steps + one_more;
        job.from = job.first > 0u ? SLOT_OF_JOB(first_job, parity) : job.from;
    } else if (args.round == 0u) {
        job.step -= min(job.step, args.run_up);
        job.from = job.step > 0u ? NO_SLOT : job.from;
    } else if (!job.idle) {
        // Each launch of the round covers `step_count` steps of every stretch, from `first_step`.
        uint broken = STATE(SLOT_OF_JOB(JOB(own_piece()), CHUNK_ENTRY), CHUNK_BROKEN) -
                      BROKEN_SEAM(args.round, 0u);
        job.step = job.first = max(job.first, broken * args.piece_rows);
        job.idle = broken > 0xffffu || job.first >= job.stop;
        uint chunk = job.first / args.piece_rows;
        job.from = chunk == broken ? SLOT_OF_JOB(first_job + chunk, CHUNK_ENTRY)
                                   : SLOT_OF_JOB(first_job + chunk - 1u, CHUNK_EXIT);
    }
    return job;
}

HELPER void note_chunk_run(uint slot)
{
    SET_STATE_WIDE(slot, CHUNK_SHIFT, WIDE_ZERO);
    STATE(slot, CHUNK_ROUND) = args.round;
    STATE(slot, CHUNK_RERUNS) = args.round == 0u ? 0u : STATE(slot, CHUNK_RERUNS) + 1u;
    if (args.round == 0u)
        STATE(slot, CHUNK_BROKEN) = 0xffffffffu;
}
