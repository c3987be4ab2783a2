/* A note beside the store of how Wherry last left it. It spares a start the reading of a large file
 * that nothing else has changed, and shows up a journal that has lost commits, which SQLite would
 * pass over in silence. It is never synced, so it may lag; a seal that lags accuses nobody. */
#pragma once
#include <glib.h>
#include <stdbool.h>

#define SEAL_SUFFIX "-seal"
#define JOURNAL_SUFFIX "-wal"

/* SQLite keeps it beside the store's real file, to which `store` may be a link. */
char *journal_path(const char *store);

typedef struct Seal Seal;

typedef enum {
    JOURNAL_WHOLE,
    JOURNAL_SHORT, /* has fewer good commits than the seal says, or is gone */
    JOURNAL_UNREADABLE,
} JournalState;

/* Both only read. */
bool seal_is_unbroken(const char *store);
JournalState seal_check_journal(const char *store);

/* For a store that has been found sound, and is open. */
Seal *seal_new(const char *store);
void seal_free(Seal *seal);

/* After each commit and checkpoint. `frames` is the journal's length, or 0 if the store has it all.
 */
void seal_renew(Seal *seal, gint64 frames);

/* For good, so that the next start looks at all of the store. */
void seal_break(Seal *seal);
