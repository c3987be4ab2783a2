#include "store/soundness.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bulk.h"
#include "base/error.h"
#include "base/files.h"
#include "base/home.h"
#include "base/text.h"
#include "store/migrations.h"
#include "store/seal.h"
#include "store/trouble.h"

/* Up to here, reading it all adds nothing to a start that anyone would notice. */
enum { ALWAYS_READ_BYTES = 1 << 20 };

static gint64 size_of(const char *file) {
    struct stat facts;
    return stat(file, &facts) == 0 ? facts.st_size : -1;
}

/* The name of something that only comes after a store, or NULL. */
static const char *find_other_state(const char *path) {
    static const char *const NAMES[] = {"logs",      "pods",  "claims",        "outputs",
                                        "artifacts", "blobs", HOME_CREDENTIALS};
    g_autofree char *home = g_path_get_dirname(path);
    for (size_t i = 0; i < G_N_ELEMENTS(NAMES); i++) {
        g_autofree char *other = g_build_filename(home, NAMES[i], NULL);
        g_autoptr(GDir) folder = g_dir_open(other, 0, NULL);
        if (folder ? g_dir_read_name(folder) != NULL
                   : g_str_has_suffix(other, ".json") && path_exists(other))
            return NAMES[i];
    }
    g_autofree char *seal = g_strconcat(path, SEAL_SUFFIX, NULL);
    return size_of(seal) > 0 ? "its seal" : NULL;
}

static bool refuse_as_lost(const char *path, const char *state, const char *other, GError **error) {
    return error_set(
        error, WHERRY_ERROR_INTERNAL,
        "the store %s is %s, though the home still has %s; put it back, " RESTORE_ADVICE, path,
        state, other);
}

static bool refuse_as_damaged(const char *path, const char *finding, GError **error) {
    g_autofree char *line = g_strdelimit(g_strndup(finding, 160), "\n", ' ');
    return error_set(error, WHERRY_ERROR_INTERNAL,
                     "the store %s is damaged (%s), and is left as it is; " RESTORE_ADVICE, path,
                     line);
}

/* SQLite would take an empty file for a new store, and throw its journal away. */
bool store_check_files(const char *path, GError **error) {
    g_autofree char *journal = journal_path(path);
    gint64 size = size_of(path);
    if (size <= 0) {
        const char *other = size_of(journal) > 0 ? "its journal" : find_other_state(path);
        return !other || refuse_as_lost(path, size < 0 ? "missing" : "empty", other, error);
    }
    JournalState state = seal_check_journal(path);
    /* One that is short may still hold most of the home, as in a copy of a running server's. */
    return state == JOURNAL_WHOLE ||
           error_set(error, WHERRY_ERROR_INTERNAL,
                     "%s, which holds the store's latest changes, is damaged or "
                     "missing, and all is left as it is; to go on %s %s" SEAL_SUFFIX
                     " aside, or else " RESTORE_ADVICE,
                     journal,
                     state == JOURNAL_SHORT ? "with those that can be read, move only"
                                            : "without those changes, move it and",
                     path);
}

bool store_result_is_damage(int result) {
    return result == SQLITE_CORRUPT || result == SQLITE_NOTADB;
}

static void fail_to_read(sqlite3 *connection, const char *path, GError **error) {
    g_autofree char *cause = store_describe_failure(connection);
    error_set(error, WHERRY_ERROR_INTERNAL, "cannot open the store %s: %s%s", path, cause,
              sqlite3_errcode(connection) == SQLITE_BUSY ? "; close the program that has it open"
                                                         : "");
}

/* The first value that `sql` gives, or NULL after a failure. */
static char *ask(sqlite3 *connection, const char *path, const char *sql, GError **error) {
    sqlite3_stmt *statement = NULL;
    char *answer = NULL;
    int result = sqlite3_prepare_v2(connection, sql, -1, &statement, NULL);
    if (result == SQLITE_OK && (result = sqlite3_step(statement)) == SQLITE_ROW)
        answer = g_strdup((const char *)sqlite3_column_text(statement, 0) ?: "");
    else if (store_result_is_damage(result) || result == SQLITE_ERROR)
        refuse_as_damaged(path, sqlite3_errmsg(connection), error);
    else
        fail_to_read(connection, path, error);
    sqlite3_finalize(statement);
    return answer;
}

/* A step may give a parameter that nests deeper than SQLite reads: 1,000 levels in some builds. */
static void is_too_deep(sqlite3_context *context, int count, sqlite3_value **arguments) {
    enum { DEEPEST_JSON = 1000 };
    const char *text = (const char *)sqlite3_value_text(arguments[0]) ?: "";
    sqlite3_result_int(context, json_survey(text, strlen(text)).depth >= DEEPEST_JSON);
}

/* SQLite's own check sees whether pages fit together, and not what the rows on them hold. */
static bool check_contents(sqlite3 *connection, const char *path, int format, GError **error) {
#define ALL_JSON(table, column)                                                                    \
    "SELECT iif(count(*), '" table " has an unreadable row', 'ok') FROM " table                    \
    " WHERE NOT json_valid(" column ") AND NOT is_too_deep(" column ")"
    static const struct {
        int since_format;
        const char *sql;
    } CHECKS[] = {{0, "PRAGMA quick_check(1)"},        {1, ALL_JSON("objects", "body")},
                  {1, ALL_JSON("attempts", "record")}, {2, ALL_JSON("tasks", "record")},
                  {2, ALL_JSON("results", "result")},  {4, ALL_JSON("accounts", "record")}};
    sqlite3_create_function(connection, "is_too_deep", 1, SQLITE_UTF8, NULL, is_too_deep, NULL,
                            NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(CHECKS) && format >= CHECKS[i].since_format; i++) {
        g_autofree char *finding = ask(connection, path, CHECKS[i].sql, error);
        if (!finding)
            return false;
        /* SQLite 3.40 takes one column of `folders` for another. Faults of pages come first. */
        if (!text_is(finding, "ok") && !strstr(finding, " value in folders."))
            return refuse_as_damaged(path, finding, error);
    }
    return true;
}

static bool check_opened(sqlite3 *connection, const char *path, GError **error) {
    /* The server is the only process that opens the file, so it needs no shared-memory index. */
    g_autofree char *mode = ask(connection, path, "PRAGMA locking_mode = EXCLUSIVE", error);
    g_autofree char *number = mode ? ask(connection, path, "PRAGMA user_version", error) : NULL;
    if (!number)
        return false;
    int format = (int)g_ascii_strtoll(number, NULL, 10);
    if (format > migrations_newest())
        return error_set(error, WHERRY_ERROR_INTERNAL,
                         "the store %s has format %d, and this wherry reads up to %d; use a newer "
                         "wherry, or another WHERRY_HOME",
                         path, format, migrations_newest());
    if (format <= 0) {
        g_autofree char *tables =
            ask(connection, path, "SELECT count(*) FROM sqlite_master", error);
        if (!tables)
            return false;
        if (format < 0 || !text_is(tables, "0"))
            return refuse_as_damaged(path, "it has no format of Wherry's", error);
        const char *other = find_other_state(path);
        return !other || refuse_as_lost(path, "empty", other, error);
    }
    return (size_of(path) > ALWAYS_READ_BYTES && seal_is_unbroken(path)) ||
           check_contents(connection, path, format, error);
}

sqlite3 *store_open_if_sound(const char *path, GError **error) {
    if (!store_check_files(path, error))
        return NULL;
    /* The store holds secrets, and SQLite gives its other files the mode of this one. */
    int made = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (made < 0 && errno != EEXIST) {
        error_set_errno(error, "cannot make the store %s", path);
        return NULL;
    }
    fd_clear(&made);
    sqlite3 *connection;
    if (sqlite3_open_v2(path, &connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) !=
        SQLITE_OK) {
        error_set(error, WHERRY_ERROR_INTERNAL, "cannot open the store %s: %s", path,
                  g_strerror(sqlite3_system_errno(connection)));
        sqlite3_close(connection);
        return NULL;
    }
    g_autofree char *journal = journal_path(path);
    bool had_journal = size_of(journal) >= 0;
    if (check_opened(connection, path, error))
        return connection;
    /* Closing would copy the journal into the store. Reading made an empty one if there was none.
     */
    sqlite3_db_config(connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    sqlite3_close(connection);
    if (!had_journal && size_of(journal) == 0)
        unlink(journal);
    return NULL;
}
