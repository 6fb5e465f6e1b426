// How work is shared out. Every position of the batch is a row; a launch covers a window of rows,
// and the part of each sequence inside it is cut into pieces. Only the device knows the lengths,
// so pieces are numbered by an upper bound, and some are empty. The includer declares `model`.
#include "core/wide.inc"
#include "layout.h"

ARGUMENT(uint, sequences_at);
ARGUMENT(uint, first_sequence);
ARGUMENT(uint, sequence_count);
ARGUMENT(uint, first_row);
ARGUMENT(uint, last_row);
ARGUMENT(uint, piece_rows);
ARGUMENT(uint, pieces_each); // or 0, to number them by row, which suits very uneven lengths
ARGUMENT(uint, first_piece);

#define SEQUENCE(sequence, field) AT(model, args.sequences_at + SEQUENCE_WORDS * (sequence) + field)
#define MODEL_FLOAT(index) BITS_FLOAT(AT(model, index))

STRUCT(Piece)
{
    uint sequence;
    uint index;       // among its sequence's pieces
    uint begin, end;  // the sequence's rows
    uint low, high;   // those in the window
    uint first, last; // those in the piece; none if first == last
};

HELPER uint sequence_of_piece(uint number)
{
    if (args.pieces_each > 0u)
        return args.first_sequence + min(number / args.pieces_each, args.sequence_count - 1u);
    uint low = 0u, high = args.sequence_count;
    while (high - low > 1u) {
        uint middle = (low + high) / 2u;
        uint row = clamp(SEQUENCE(args.first_sequence + middle, SEQUENCE_BEGIN), args.first_row,
                         args.last_row);
        if (middle + (row - args.first_row) / args.piece_rows <= number)
            low = middle;
        else
            high = middle;
    }
    return args.first_sequence + low;
}

HELPER uint first_piece_of(uint sequence)
{
    if (args.pieces_each > 0u)
        return (sequence - args.first_sequence) * args.pieces_each;
    uint low = clamp(SEQUENCE(sequence, SEQUENCE_BEGIN), args.first_row, args.last_row);
    return sequence - args.first_sequence + (low - args.first_row) / args.piece_rows;
}

HELPER Piece find_piece(uint number)
{
    Piece piece;
    piece.sequence = sequence_of_piece(number);
    piece.begin = SEQUENCE(piece.sequence, SEQUENCE_BEGIN);
    piece.end = piece.begin + SEQUENCE(piece.sequence, SEQUENCE_LENGTH);
    piece.low = clamp(piece.begin, args.first_row, args.last_row);
    piece.high = clamp(piece.end, args.first_row, args.last_row);
    piece.index = number - first_piece_of(piece.sequence);
    uint count = (piece.high - piece.low + args.piece_rows - 1u) / args.piece_rows;
    piece.first = piece.index < count ? piece.low + piece.index * args.piece_rows : piece.high;
    piece.last = min(piece.first + args.piece_rows, piece.high);
    return piece;
}

HELPER wide sequence_total(uint sequence, uint way)
{
    return FLOAT2(BITS_FLOAT(SEQUENCE(sequence, SEQUENCE_TOTAL(way))),
                  BITS_FLOAT(SEQUENCE(sequence, SEQUENCE_TOTAL(way) + 1u)));
}

#define SET_SEQUENCE_TOTAL(sequence, way, total)                                                   \
    (SEQUENCE(sequence, SEQUENCE_TOTAL(way)) = FLOAT_BITS((total).x),                              \
     SEQUENCE(sequence, SEQUENCE_TOTAL(way) + 1u) = FLOAT_BITS((total).y))
