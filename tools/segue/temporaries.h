/* Files and folders that must not outlive a run that fails or is interrupted. */
#ifndef SEGUE_TOOL_TEMPORARIES_H
#define SEGUE_TOOL_TEMPORARIES_H

/* Must precede the opening of a device, whose threads would otherwise take the signals. */
void temporaries_watch(void);

/* An interrupt waits from the first call until the second. The two below belong between them. */
void temporaries_lock(void);
void temporaries_unlock(void);

/* They are removed latest first, and a folder only if it is empty by then. */
void temporaries_add(const char *path);

/* Keeps all that were added. */
void temporaries_forget(void);

#endif
