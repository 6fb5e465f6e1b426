#include "grammar.h"

#include "genes.h"

void segue_segment_grammar(const segue_segmenter_config *config, segment_grammar *grammar)
{
    if (config->input == SEGUE_INPUT_GENES) {
        segue_gene_grammar(grammar);
        return;
    }
    const int32_t labels = (int32_t)config->labels;
    *grammar = (segment_grammar){.stride = 1,
                                 .labels = labels,
                                 .classes = labels,
                                 .states = labels,
                                 .length_laws = labels,
                                 .junctions = labels * labels,
                                 .least_steps = 1};
    for (int32_t label = 0; label < labels; label++)
        grammar->class_list[label] = (segment_class){label, -1, .length_law = label};
}

int32_t segue_segment_junction(const segment_grammar *grammar, int32_t from, int32_t to)
{
    if (!grammar->of_genes)
        return from * grammar->states + to;
    if (class_of(grammar, from)->whole_steps && offset_of(grammar, from) != offset_of(grammar, to))
        return -1;
    return segue_gene_junction(from % grammar->classes, to % grammar->classes);
}
