#include "results.h"

#include "json_output.h"
#include "temporaries.h"

void results_begin(struct results *results, const char *part)
{
    if (!results->run.rows)
        results->run = run_begin();
    if (results->compare)
        results->comparison = comparison_open(results->compare, part);
    if (results->out || results->svg)
        temporaries_watch();
    if (results->out)
        results->out_file = staged_stream(staged_files_add(&results->files, results->out));
    if (results->svg)
        results->svg_file = staged_stream(staged_files_add(&results->files, results->svg));
}

void results_publish(struct results *results)
{
    results->grid = grid_of(&results->run);
    /* First, as a saved run does not depend on what it was compared with. */
    if (results->out)
        run_write(&results->run, results->out_file);
    if (results->comparison)
        compare(results->comparison, &results->run, &results->grid);
    if (results->svg)
        draw_chart(results->svg_file, &results->run, &results->grid, results->comparison);
    if (results->out || results->svg)
        staged_files_publish(&results->files);
}

void results_print(const struct results *results)
{
    if (results->json)
        print_json(json_incref(results->run.rows));
    else
        print_summary_table(&results->run, &results->grid, results->comparison);
    if (results->comparison)
        print_unmatched(results->json ? stderr : stdout, &results->run, &results->grid,
                        results->comparison);
}

void results_end(struct results *results)
{
    comparison_close(results->comparison);
    grid_destroy(&results->grid);
    run_destroy(&results->run);
}
