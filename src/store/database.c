#include "store/database.h"

#include <fcntl.h>

#include "base/error.h"
#include "base/files.h"
#include "store/migrations.h"

/* Twice the size at which SQLite starts to reuse its journal, and the size that it cuts it to. */
enum { JOURNAL_RESERVE = 8 << 20 };

enum { UNHURRIED_MS = 8 };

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
};

static void finalize_statement(void *statement) {
    sqlite3_finalize(statement);
}

/* So that a job that fills the disk can still be failed and deleted. Not every file system can. */
static void reserve_journal(sqlite3 *connection) {
    const char *path = sqlite3_filename_wal(sqlite3_db_filename(connection, "main"));
    AUTO_FD int journal = open(path, O_WRONLY | O_CLOEXEC);
    if (journal >= 0)
        fallocate(journal, FALLOC_FL_KEEP_SIZE, 0, JOURNAL_RESERVE);
}

Database *database_open(const char *path, GError **error) {
    sqlite3 *connection;
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    if (sqlite3_open_v2(path, &connection, flags, NULL) != SQLITE_OK) {
        error_set(error, WHERRY_ERROR_INTERNAL, "cannot open the store %s: %s", path,
                  sqlite3_errmsg(connection));
        sqlite3_close(connection);
        return NULL;
    }
    if (!migrations_apply(connection, path, error)) {
        sqlite3_close(connection);
        return NULL;
    }
    reserve_journal(connection);
    Database *database = g_new0(Database, 1);
    database->connection = connection;
    database->statements = g_hash_table_new_full(NULL, NULL, NULL, finalize_statement);
    database->waiters = g_array_new(FALSE, FALSE, sizeof(Waiter));
    return database;
}

static bool in_transaction(const Database *database) {
    return !sqlite3_get_autocommit(database->connection);
}

static void note_failure(Database *database) {
    if (database->failure)
        return;
    bool full = sqlite3_errcode(database->connection) == SQLITE_FULL;
    error_set(&database->failure, WHERRY_ERROR_UNAVAILABLE, "cannot use the store %s: %s%s",
              sqlite3_db_filename(database->connection, "main"),
              sqlite3_errmsg(database->connection), full ? "; free some disk space" : "");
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
    if (in_transaction(database) && !database->failure)
        execute(database, "COMMIT");
    if (in_transaction(database))
        execute(database, "ROLLBACK");

    g_autoptr(GError) failure = g_steal_pointer(&database->failure);
    if (failure) {
        g_message("%s", failure->message);
        if (database->forget)
            database->forget(database->forget_data);
    }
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
    sqlite3_close(database->connection);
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
