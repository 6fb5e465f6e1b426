/* Interrupts, and the files and folders that must not outlive a failed or interrupted run. */
#ifndef SEGUE_TOOL_TEMPORARIES_H
#define SEGUE_TOOL_TEMPORARIES_H

#include <stdbool.h>

/* Must precede the opening of a device, whose threads would otherwise take the signals. */
void temporaries_watch(void);

/* An interrupt waits from the first call until the second. The two below belong between them,
 * as does any saving by the library, whose draft would otherwise be left behind. */
void temporaries_lock(void);
void temporaries_unlock(void);

/* They are removed latest first, and a folder only if it is empty by then. */
void temporaries_add(const char *path);

/* Keeps all that were added. */
void temporaries_forget(void);

/* Between the first of these calls and the last, an interrupt is only noted, so that the work can
 * be saved; the last then ends the process by it. Another, over a second later, ends it at once. */
void interrupts_defer(void);
bool interrupt_is_pending(void);
void interrupts_resume(void);

#endif
