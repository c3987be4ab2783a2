#include "history/results.h"

#include "model/object.h"

void results_keep(Database *database, const json_t *run, const char *key, const json_t *result) {
    g_autofree char *text = json_compact(result);
    database_write(database, NULL, "INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?)", "ssis",
                   object_uid(run), key, (gint64)json_integer_or(result, "made", 0), text);
}

json_t *results_find(Database *database, const json_t *run, const char *key, Micros since) {
    g_autoptr(Rows) rows = database_read(database,
                                         "SELECT result FROM results WHERE key = ? AND made >= ? "
                                         "AND run != ? ORDER BY made DESC LIMIT 1",
                                         "sis", key, since, object_uid(run));
    return database_next(database, rows) ? json_loads(rows_text(rows, 0), JSON_ALLOW_NUL, NULL)
                                         : NULL;
}

void results_withdraw(Database *database, const json_t *run) {
    database_write(database, NULL, "DELETE FROM results WHERE run = ?", "s", object_uid(run));
    database_write(
        database, NULL,
        "DELETE FROM folders WHERE run = ?1 AND EXISTS (SELECT 1 FROM folders AS other WHERE "
        "other.namespace = folders.namespace AND other.uri = folders.uri AND other.run != ?1)",
        "s", object_uid(run));
}

void folders_add(Database *database, const json_t *run, const char *uri) {
    database_write(database, NULL, "INSERT OR IGNORE INTO folders VALUES (?, ?, ?)", "sss",
                   object_uid(run), object_namespace(run), uri);
}

static bool is_folder(Database *database, const json_t *run, const char *uri) {
    g_autoptr(Rows) rows =
        database_read(database, "SELECT 1 FROM folders WHERE namespace = ? AND uri = ?", "ss",
                      object_namespace(run), uri);
    return database_next(database, rows);
}

char *folders_find(Database *database, const json_t *run, const char *uri) {
    enum { LONGEST_PATH = 4096 };
    g_autofree char *folder = g_strndup(uri, LONGEST_PATH);
    while (!is_folder(database, run, folder)) {
        char *slash = strrchr(folder, '/');
        if (!slash)
            return NULL;
        *slash = '\0';
    }
    return g_steal_pointer(&folder);
}

void folders_share(Database *database, const json_t *run, const json_t *values) {
    json_auto_t *uris = values_uris(values);
    EACH_ITEM(uri, uris) {
        g_autofree char *folder = folders_find(database, run, json_string_value(uri));
        if (folder)
            folders_add(database, run, folder);
    }
}

json_t *folders_list(Database *database, const json_t *run) {
    json_t *uris = json_array();
    g_autoptr(Rows) rows =
        database_read(database, "SELECT uri FROM folders WHERE run = ?", "s", object_uid(run));
    while (database_next(database, rows))
        json_array_append_new(uris, json_text(rows_text(rows, 0)));
    return uris;
}

void folders_forget(Database *database, const json_t *run) {
    database_write(database, NULL, "DELETE FROM folders WHERE run = ?", "s", object_uid(run));
}

json_t *values_uris(const json_t *values) {
    json_t *uris = json_array();
    json_auto_t *seen = json_object();
    EACH_FIELD(name, artifacts, json_at(values, "artifacts")) {
        EACH_ITEM(artifact, artifacts) {
            const char *uri = json_string_at(artifact, "uri");
            if (!uri || json_true_at(artifact, "empty") || json_object_get(seen, uri))
                continue;
            json_object_set_new(seen, uri, json_true());
            json_array_append(uris, json_at(artifact, "uri"));
        }
    }
    return uris;
}
