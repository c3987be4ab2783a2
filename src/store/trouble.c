#include "store/trouble.h"

#include <errno.h>

#include "base/disk.h"
#include "base/text.h"

static char *trouble;
static GHookList listeners;

char *store_describe_failure(sqlite3 *connection) {
    /* SQLite calls a full quota, and a sync that finds no room, mere I/O errors. */
    int cause = errno;
    int code = sqlite3_errcode(connection);
    if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && *disk_fix(cause))
        return g_strconcat(g_strerror(cause), disk_fix(cause), NULL);
    /* It tries to read a file that it could not make, so errno then says only that there is none.
     */
    if (code == SQLITE_CANTOPEN && !disk_check_room(sqlite3_db_filename(connection, "main"), NULL))
        code = SQLITE_FULL;
    cause = code == SQLITE_FULL ? ENOSPC : code == SQLITE_IOERR ? EIO : 0;
    return g_strconcat(sqlite3_errmsg(connection), disk_fix(cause), NULL);
}

void store_note_outcome(const GError *failure) {
    g_autofree char *before = trouble;
    trouble = failure ? g_strdup_printf("Nothing can start or end for now, since the server %s. It "
                                        "then carries on by itself.",
                                        failure->message)
                      : NULL;
    if (failure && !text_is(trouble, before))
        g_message("%s", failure->message);
    else if (!failure && before)
        g_message("the store can be written again");
    if (failure && !before && listeners.is_setup)
        g_hook_list_invoke(&listeners, FALSE);
}

const char *store_trouble(void) {
    return trouble;
}

GHook *store_trouble_listen(GHookFunc began, void *data) {
    if (!listeners.is_setup)
        g_hook_list_init(&listeners, sizeof(GHook));
    GHook *hook = g_hook_alloc(&listeners);
    hook->func = (void *)began;
    hook->data = data;
    g_hook_append(&listeners, hook);
    return hook;
}

void store_trouble_unlisten(GHook *hook) {
    g_hook_destroy_link(&listeners, hook);
}
