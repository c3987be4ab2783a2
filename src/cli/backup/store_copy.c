#include "cli/backup/store_copy.h"

#include <errno.h>
#include <fcntl.h>
#include <gio/gunixinputstream.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/home.h"
#include "cli/backup/writer.h"
#include "cli/client.h"
#include "cli/local_server.h"
#include "model/kinds.h"
#include "store/replacement.h"
#include "store/seal.h"
#include "store/soundness.h"

#define LONGEST_WAIT (60 * SECOND)
enum { CHUNK = 256 << 10 };

/* A failure to read is UNAVAILABLE, and worth another try. */
static bool save(GInputStream *from, const char *path, GError **error) {
    AUTO_FD int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    g_autofree char *chunk = g_malloc(CHUNK);
    g_autoptr(GError) cause = NULL;
    for (gssize length; (length = g_input_stream_read(from, chunk, CHUNK, NULL, &cause));) {
        if (length < 0)
            return error_set(error, WHERRY_ERROR_UNAVAILABLE,
                             "cannot read the store: %s; try again", cause->message);
        if (file < 0 || !fd_write_all(file, chunk, (size_t)length))
            return backup_fail_to_write("the backup", errno, error);
    }
    return true;
}

static bool copy_from_server(const char *copy, GError **error) {
    g_autoptr(Client) client = client_open(LOCAL_TARGET, error);
    g_autoptr(GInputStream) body =
        client ? client_download(client, "/wherry/v1/snapshot", NULL, error) : NULL;
    if (error_is(*error, WHERRY_ERROR_NOT_FOUND)) {
        g_clear_error(error);
        return error_set(error, WHERRY_ERROR_NOT_FOUND,
                         "the server is too old to be backed up while it runs; run `wherry stop`, "
                         "which leaves jobs running, and then this again");
    }
    if (!body || save(body, copy, error))
        return body != NULL;
    body_abandon(body);
    return false;
}

static bool copy_if_there(const char *from, const char *to, GError **error) {
    int file = open(from, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return errno == ENOENT || error_set_errno(error, "cannot read %s", from);
    g_autoptr(GInputStream) stream = g_unix_input_stream_new(file, TRUE);
    return save(stream, to, error);
}

static bool copy_files(const char *store, const char *copy, GError **error) {
    if (!store_check_files(store, error))
        return false;
    if (!path_exists(store))
        return error_set(error, WHERRY_ERROR_NOT_FOUND,
                         "there is no %s, so nothing to back up; check WHERRY_HOME", store);
    g_autofree char *journal = journal_path(store), *its_copy = journal_path(copy);
    return copy_if_there(store, copy, error) && copy_if_there(journal, its_copy, error);
}

/* It starts no server, which would start work, and for a service would be outside its manager. */
static bool try_to_copy(const char *home, const char *copy, GError **error) {
    if (local_server_answers())
        return copy_from_server(copy, error);
    g_autofree char *store = g_build_filename(home, HOME_STORE, NULL);
    AUTO_FD int lock = path_exists(home) ? home_lock(home, error) : -1;
    return !*error && replacement_finish(home, error) && copy_files(store, copy, error);
}

static bool may_pass(const GError *error) {
    return error_is(error, WHERRY_ERROR_ALREADY_EXISTS) || error_is(error, WHERRY_ERROR_CONFLICT);
}

static json_t *ask_number(sqlite3 *connection, const char *sql, const char *argument) {
    sqlite3_stmt *statement = NULL;
    sqlite3_prepare_v2(connection, sql, -1, &statement, NULL);
    if (argument)
        sqlite3_bind_text(statement, 1, argument, -1, SQLITE_STATIC);
    json_t *number = json_integer(
        sqlite3_step(statement) == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : 0);
    sqlite3_finalize(statement);
    return number;
}

static void describe(sqlite3 *connection, json_t *description) {
    static const char COUNT[] = "SELECT count(*) FROM objects WHERE kind = ?";
    json_int_t jobs = 0;
    for (KindId kind = 0; kind < KIND_COUNT; kind++) {
        json_auto_t *count =
            kind_get(kind)->is_job ? ask_number(connection, COUNT, kind_get(kind)->plural) : NULL;
        jobs += json_integer_value(count);
    }
    json_put(description, "storeFormat", ask_number(connection, "PRAGMA user_version", NULL));
    json_put(description, "jobs", json_integer(jobs));
    json_put(description, "runs", ask_number(connection, COUNT, kind_get(KIND_RUN)->plural));
}

bool store_copy_take(const char *home, const char *folder, json_t *description, GError **error) {
    g_autofree char *copy = g_build_filename(folder, HOME_STORE, NULL);
    Micros deadline = g_get_monotonic_time() + LONGEST_WAIT;
    /* A server may be starting or stopping, or sending another backup its snapshot. */
    for (gint64 retry = 0; !try_to_copy(home, copy, error); retry++) {
        if (!may_pass(*error) || g_get_monotonic_time() > deadline)
            return false;
        g_clear_error(error);
        g_usleep((gulong)backoff(10 * MILLISECOND, SECOND, retry));
    }
    sqlite3 *connection = store_open_if_sound(copy, error);
    if (!connection) {
        g_autoptr(GString) words = g_string_new((*error)->message);
        g_string_replace(words, folder, home, 0);
        g_clear_error(error);
        return error_set(error, WHERRY_ERROR_INTERNAL, "no backup was made: %s", words->str);
    }
    describe(connection, description);
    /* A journal that came along must be in the file before that is archived. */
    int result =
        sqlite3_wal_checkpoint_v2(connection, "main", SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    sqlite3_close(connection);
    return result == SQLITE_OK ||
           backup_fail_to_write("the backup", result == SQLITE_FULL ? ENOSPC : EIO, error);
}
