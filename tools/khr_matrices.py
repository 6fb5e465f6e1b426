"""Rewrite SPIR-V from SPV_NV_cooperative_matrix to SPV_KHR_cooperative_matrix.

Debian 12's glslc knows only the first, which only NVIDIA's driver takes, and runs at two thirds of
the speed. The second has the same five instructions, but its types also say which operand of a
product they are for. spirv/tensor_tiles.inc tells that by the scope that it gives a type: a
specialisation constant numbered FIRST_USE_ID plus the use.
"""

import array

HEADER_WORDS, BOUND = 5, 3
FIRST_USE_ID = 100
SUBGROUP_SCOPE, SPEC_ID = 3, 1
NV_CAPABILITY, KHR_CAPABILITY = 5357, 6022

EXTENSION, CAPABILITY, VARIABLE, DECORATE, LABEL = 10, 17, 59, 71, 248
CONSTANT_TRUE, CONSTANT, SPEC_CONSTANT, SPEC_CONSTANT_OP = 41, 43, 50, 52
TYPE, LOAD, STORE, MULTIPLY_ADD, LENGTH = range(5358, 5363)
KHR_OPCODES = dict(zip(range(TYPE, LENGTH + 1), range(4456, 4461), strict=True))

Instruction = tuple[int, list[int]]


def decode(words: list[int]) -> list[Instruction]:
    instructions, at = [], HEADER_WORDS
    while at < len(words):
        count = words[at] >> 16
        instructions.append((words[at] & 0xFFFF, words[at + 1 : at + count]))
        at += count
    return instructions


def literal(text: bytes) -> list[int]:
    return array.array("I", text + bytes(4 - len(text) % 4)).tolist()


def translate(words: list[int]) -> list[int]:
    instructions = decode(words)
    uses = {
        operands[0]: operands[2] - FIRST_USE_ID
        for opcode, operands in instructions
        if opcode == DECORATE and operands[1] == SPEC_ID and operands[2] >= FIRST_USE_ID
    }
    true_constants = {operands[1] for opcode, operands in instructions if opcode == CONSTANT_TRUE}
    # Constants for the numbers 0 to 3 serve as uses, layouts and the scope.
    zero, has_numbers = words[BOUND], False
    translated: list[Instruction] = []
    # Mesa does not take a length as a constant, so those, and the constants made from them, move to
    # the start of the one function.
    lengths: list[Instruction] = []
    in_function = False
    for opcode, operands in instructions:
        in_function |= opcode == LABEL
        if in_function and opcode not in (LABEL, VARIABLE):
            translated += lengths
            lengths = []
        if opcode == CAPABILITY and operands == [NV_CAPABILITY]:
            operands[0] = KHR_CAPABILITY
        elif opcode == EXTENSION and operands == literal(b"SPV_NV_cooperative_matrix"):
            operands[:] = literal(b"SPV_KHR_cooperative_matrix")
        elif opcode == SPEC_CONSTANT and operands[1] in uses and not has_numbers:
            translated += [(CONSTANT, [operands[0], zero + number, number]) for number in range(4)]
            has_numbers = True
        elif opcode == SPEC_CONSTANT_OP and (
            operands[2] == LENGTH or any(moved[1] in operands[3:] for _, moved in lengths)
        ):
            lengths.append((KHR_OPCODES.get(operands[2], operands[2]), operands[:2] + operands[3:]))
            continue
        elif opcode == TYPE:
            operands.append(zero + uses[operands[2]])
            operands[2] = zero + SUBGROUP_SCOPE
        elif opcode in (LOAD, STORE):
            at = 3 if opcode == LOAD else 2
            stride, column_major = operands[at : at + 2]
            operands[at : at + 2] = zero + (column_major in true_constants), stride
        translated.append((KHR_OPCODES.get(opcode, opcode), operands))

    result = words[:HEADER_WORDS]
    result[BOUND] += 4
    for opcode, operands in translated:
        result += [(len(operands) + 1) << 16 | opcode, *operands]
    return result
