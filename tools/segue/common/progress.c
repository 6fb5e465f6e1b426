#include "progress.h"

#include "device.h"
#include "report.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define PROGRESS_MODES "auto, always or never"

enum { QUIET_MS = 1000, REDRAW_MS = 100, LINE_MS = 5000, BAR_WIDTH = 24 };

struct command_option progress_option(const char **mode)
{
    *mode = "auto";
    return (struct command_option){"progress", "WHEN",
                                   PROGRESS_MODES " (default: auto, after a second)", .text = mode};
}

struct progress progress_begin(const char *mode)
{
    struct progress progress = {.on_terminal = isatty(STDERR_FILENO), .due_ms = now_ms()};
    if (strcmp(mode, "auto") == 0)
        progress.due_ms += QUIET_MS;
    else if (strcmp(mode, "never") == 0)
        progress.due_ms = INFINITY;
    else if (strcmp(mode, "always") != 0)
        fail_usage("--progress is '%s'; expected " PROGRESS_MODES, mode);
    return progress;
}

void progress_show(struct progress *progress, const char *stage, uint64_t done, uint64_t total,
                   double seconds_left)
{
    double now = now_ms();
    /* A small problem reports only these two ends, however long its kernels take to build. */
    if (done == 0 || done >= total || now < progress->due_ms)
        return;
    progress->due_ms = now + (progress->on_terminal ? REDRAW_MS : LINE_MS);

    char left[48] = "";
    long seconds = lround(ceil(seconds_left));
    if (seconds >= 3600)
        snprintf(left, sizeof left, ", %ld:%02ld:%02ld left", seconds / 3600, seconds / 60 % 60,
                 seconds % 60);
    else if (seconds >= 0)
        snprintf(left, sizeof left, ", %ld:%02ld left", seconds / 60, seconds % 60);
    int percent = (int)(100 * done / total);
    if (!progress->on_terminal) {
        note("%s: %s %d%%%s", progress->task, stage, percent, left);
        return;
    }
    char bar[BAR_WIDTH + 1] = "";
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = i < BAR_WIDTH * percent / 100 ? '#' : '-';
    show_status("%s: %-12s [%s] %3d%%%s", progress->task, stage, bar, percent, left);
}

void progress_report(void *user, const char *stage, uint64_t done, uint64_t total)
{
    struct progress *progress = user;
    double now = now_ms();
    if (progress->done == 0 || done < progress->done || strcmp(stage, progress->stage) != 0) {
        snprintf(progress->stage, sizeof progress->stage, "%s", stage);
        progress->first_done = done;
        progress->first_ms = now;
    }
    progress->done = done;
    double seconds_left = -1;
    if (done > progress->first_done) {
        double pace = (now - progress->first_ms) / (double)(done - progress->first_done);
        seconds_left = pace * (double)(total - done) / 1000;
    }
    progress_show(progress, stage, done, total, seconds_left);
}
