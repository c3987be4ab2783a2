#include "store/database.h"

#include <fcntl.h>

#include "base/error.h"
#include "base/files.h"
#include "store/commits.h"
#include "store/migrations.h"
#include "store/seal.h"
#include "store/soundness.h"
#include "store/trouble.h"

/* Twice the size at which SQLite starts to reuse its journal, and the size that it cuts it to. */
enum { JOURNAL_RESERVE = 8 << 20 };

enum { UNHURRIED_MS = 8 };

/* Lengths of the journal, in pages: where it is copied into the store, and where that waits for no
 * snapshot's reader any longer. */
enum { CHECKPOINT_FRAMES = 1000, MOST_FRAMES = 1 << 17 };

typedef struct {
    CommitDone done;
    void *data;
} Waiter;

struct Database {
    sqlite3 *connection;
    GHashTable *statements; /* by the address of their text */
    GArray *waiters;
    GError *failure;
    guint commit_source;
    bool is_commit_due; /* on the next turn */
    bool is_unhurried;
    void (*forget)(void *data);
    void *forget_data;
    Seal *seal;
    StoreSnapshot *snapshot; /* the one that is being read, while it is good */
};

struct StoreSnapshot {
    Database *database;
    sqlite3_file *file;
    sqlite3_int64 size, offset;
};

static void finalize_statement(void *statement) {
    sqlite3_finalize(statement);
}

/* So that a job that fills the disk can still be failed and deleted. Not every file system can. */
static void reserve_journal(const char *store) {
    g_autofree char *path = journal_path(store);
    AUTO_FD int journal = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (journal >= 0)
        fallocate(journal, FALLOC_FL_KEEP_SIZE, 0, JOURNAL_RESERVE);
}

static int checkpoint(Database *database) {
    int frames, copied;
    int result = sqlite3_wal_checkpoint_v2(database->connection, "main", SQLITE_CHECKPOINT_PASSIVE,
                                           &frames, &copied);
    if (result != SQLITE_OK || copied < frames)
        return result == SQLITE_OK ? SQLITE_BUSY : result;
    seal_renew(database->seal, 0);
    return SQLITE_OK;
}

/* In place of SQLite's own checkpoints, which are all that write to the store's file. */
static int on_journalled(void *data, sqlite3 *connection, const char *name, int frames) {
    Database *database = data;
    if (frames >= MOST_FRAMES)
        database->snapshot = NULL;
    if (frames < CHECKPOINT_FRAMES || database->snapshot || checkpoint(database) != SQLITE_OK)
        seal_renew(database->seal, frames);
    return SQLITE_OK;
}

Database *database_open(const char *path, GError **error) {
    sqlite3 *connection = store_open_if_sound(path, error);
    if (!connection || !migrations_apply(connection, path, error)) {
        sqlite3_close(connection);
        return NULL;
    }
    reserve_journal(sqlite3_db_filename(connection, "main"));
    Database *database = g_new0(Database, 1);
    database->connection = connection;
    database->statements = g_hash_table_new_full(NULL, NULL, NULL, finalize_statement);
    database->waiters = g_array_new(FALSE, FALSE, sizeof(Waiter));
    database->seal = seal_new(path);
    sqlite3_wal_hook(connection, on_journalled, database);
    return database;
}

static bool in_transaction(const Database *database) {
    return !sqlite3_get_autocommit(database->connection);
}

static void note_failure(Database *database) {
    if (database->failure)
        return;
    g_autofree char *cause = store_describe_failure(database->connection);
    bool is_damaged = store_result_is_damage(sqlite3_errcode(database->connection));
    if (is_damaged)
        seal_break(database->seal);
    error_set(&database->failure, WHERRY_ERROR_UNAVAILABLE, "cannot use the store %s: %s%s",
              sqlite3_db_filename(database->connection, "main"), cause,
              is_damaged ? "; " RESTORE_ADVICE : "");
}

static sqlite3_stmt *statement_of(Database *database, const char *sql) {
    sqlite3_stmt *statement = g_hash_table_lookup(database->statements, sql);
    if (!statement && sqlite3_prepare_v3(database->connection, sql, -1, SQLITE_PREPARE_PERSISTENT,
                                         &statement, NULL) == SQLITE_OK)
        g_hash_table_insert(database->statements, (void *)sql, statement);
    return statement;
}

static void execute(Database *database, const char *sql) {
    g_autoptr(Rows) statement = statement_of(database, sql);
    if (!statement || sqlite3_step(statement) != SQLITE_DONE)
        note_failure(database);
}

static gboolean commit(void *data) {
    Database *database = data;
    database->commit_source = 0;
    database->is_commit_due = false;
    bool has_written = in_transaction(database);
    if (has_written && !database->failure) {
        gint64 start = g_get_monotonic_time();
        execute(database, "COMMIT");
        histogram_add(&commits.durations, g_get_monotonic_time() - start);
    }
    if (in_transaction(database))
        execute(database, "ROLLBACK");

    g_autoptr(GError) failure = g_steal_pointer(&database->failure);
    commits.failures += failure != NULL;
    if (failure && database->forget)
        database->forget(database->forget_data);
    if (has_written && !failure && store_trouble())
        reserve_journal(sqlite3_db_filename(database->connection, "main"));
    if (has_written || failure)
        store_note_outcome(failure);
    g_autoptr(GArray) waiters = database->waiters;
    database->waiters = g_array_new(FALSE, FALSE, sizeof(Waiter));
    for (guint i = 0; i < waiters->len; i++) {
        Waiter waiter = g_array_index(waiters, Waiter, i);
        waiter.done(failure, waiter.data);
    }
    return G_SOURCE_REMOVE;
}

static void schedule_commit(Database *database) {
    if (database->is_commit_due || (database->is_unhurried && database->commit_source))
        return;
    g_clear_handle_id(&database->commit_source, g_source_remove);
    database->is_commit_due = !database->is_unhurried;
    database->commit_source = database->is_unhurried
                                  ? g_timeout_add(UNHURRIED_MS, commit, database)
                                  : g_idle_add_full(G_PRIORITY_DEFAULT, commit, database, NULL);
}

void database_set_unhurried(Database *database, bool is_unhurried) {
    database->is_unhurried = is_unhurried;
}

void database_close(Database *database) {
    if (!database)
        return;
    g_clear_handle_id(&database->commit_source, g_source_remove);
    if (in_transaction(database) && !database->failure)
        execute(database, "COMMIT");
    g_hash_table_unref(database->statements);
    g_autofree char *path = g_strdup(sqlite3_db_filename(database->connection, "main"));
    sqlite3_close(database->connection);
    seal_renew(database->seal, 0);
    seal_free(database->seal);
    /* Closing removes the journal, and jobs go on writing while there is no server. */
    reserve_journal(path);
    g_array_unref(database->waiters);
    g_clear_error(&database->failure);
    g_free(database);
}

static sqlite3_stmt *prepare(Database *database, const char *sql, const char *types,
                             va_list arguments) {
    sqlite3_stmt *statement = statement_of(database, sql);
    for (int i = 0; statement && types[i]; i++) {
        if (types[i] == 'i')
            sqlite3_bind_int64(statement, i + 1, va_arg(arguments, gint64));
        else
            sqlite3_bind_text(statement, i + 1, va_arg(arguments, const char *), -1, SQLITE_STATIC);
    }
    return statement;
}

bool database_write(Database *database, GError **error, const char *sql, const char *types, ...) {
    schedule_commit(database);
    if (!database->failure && !in_transaction(database))
        execute(database, "BEGIN IMMEDIATE");
    if (!database->failure) {
        va_list arguments;
        va_start(arguments, types);
        g_autoptr(Rows) statement = prepare(database, sql, types, arguments);
        va_end(arguments);
        if (!statement || sqlite3_step(statement) != SQLITE_DONE)
            note_failure(database);
    }
    if (database->failure)
        g_propagate_error(error, g_error_copy(database->failure));
    return !database->failure;
}

Rows *database_read(Database *database, const char *sql, const char *types, ...) {
    va_list arguments;
    va_start(arguments, types);
    Rows *rows = prepare(database, sql, types, arguments);
    va_end(arguments);
    return rows;
}

bool database_next(Database *database, Rows *rows) {
    int result = rows ? sqlite3_step(rows) : SQLITE_ERROR;
    if (result != SQLITE_ROW && result != SQLITE_DONE) {
        note_failure(database);
        schedule_commit(database);
    }
    return result == SQLITE_ROW;
}

const char *rows_text(Rows *rows, int column) {
    return (const char *)sqlite3_column_text(rows, column);
}

void database_after_commit(Database *database, CommitDone done, void *data) {
    Waiter waiter = {done, data};
    g_array_append_val(database->waiters, waiter);
    schedule_commit(database);
}

void database_on_rollback(Database *database, void (*forget)(void *data), void *data) {
    database->forget = forget;
    database->forget_data = data;
}

void database_between_commits(Database *database, CommitDone done, void *data) {
    Waiter waiter = {done, data};
    g_array_prepend_val(database->waiters, waiter);
    schedule_commit(database);
}

StoreSnapshot *store_snapshot_begin(Database *database, GError **error) {
    /* It would change the file under the other's reader. */
    if (database->snapshot) {
        error_set(error, WHERRY_ERROR_CONFLICT,
                  "another backup is reading the store; try again in a moment");
        return NULL;
    }
    int result = checkpoint(database);
    StoreSnapshot snapshot = {database};
    if (result == SQLITE_OK)
        result = sqlite3_file_control(database->connection, "main", SQLITE_FCNTL_FILE_POINTER,
                                      (void *)&snapshot.file);
    if (result == SQLITE_OK)
        result = snapshot.file->pMethods->xFileSize(snapshot.file, &snapshot.size);
    if (result != SQLITE_OK) {
        error_set(error, WHERRY_ERROR_UNAVAILABLE,
                  "cannot take a snapshot of the store: %s; free some disk space, or run `wherry "
                  "stop` and try again",
                  sqlite3_errstr(result));
        return NULL;
    }
    return database->snapshot = g_memdup2(&snapshot, sizeof snapshot);
}

gssize store_snapshot_read(StoreSnapshot *snapshot, char *buffer, int room) {
    int length = (int)MIN(room, snapshot->size - snapshot->offset);
    if (snapshot != snapshot->database->snapshot ||
        snapshot->file->pMethods->xRead(snapshot->file, buffer, length, snapshot->offset) !=
            SQLITE_OK)
        return -1;
    snapshot->offset += length;
    return length;
}

void store_snapshot_free(StoreSnapshot *snapshot) {
    if (snapshot == snapshot->database->snapshot)
        snapshot->database->snapshot = NULL;
    g_free(snapshot);
}
