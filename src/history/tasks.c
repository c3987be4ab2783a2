#include "history/tasks.h"

#include "model/object.h"

void tasks_put(Database *database, const json_t *run, const json_t *record, gint64 change) {
    g_autofree char *text = json_compact(record);
    database_write(database, NULL,
                   "INSERT INTO tasks VALUES (?, ?, ?, ?) ON CONFLICT (run, id) "
                   "DO UPDATE SET change = excluded.change, record = excluded.record",
                   "ssis", object_uid(run), json_string_at(record, "id"), change, text);
}

json_t *tasks_list(Database *database, const json_t *run, gint64 since) {
    json_t *records = json_array();
    g_autoptr(Rows) rows = database_read(
        database, "SELECT record FROM tasks WHERE run = ? AND change > ? ORDER BY rowid", "si",
        object_uid(run), since);
    while (database_next(database, rows))
        json_array_append_new(records, json_loads(rows_text(rows, 0), JSON_ALLOW_NUL, NULL));
    return records;
}

json_t *tasks_get(Database *database, const json_t *run, const char *id) {
    g_autoptr(Rows) rows = database_read(
        database, "SELECT record FROM tasks WHERE run = ? AND id = ?", "ss", object_uid(run), id);
    return database_next(database, rows) ? json_loads(rows_text(rows, 0), JSON_ALLOW_NUL, NULL)
                                         : NULL;
}

json_t *task_artifact(const json_t *record, const char *name) {
    return json_array_get(json_object_get(json_at(record, "outputs.artifacts"), name), 0);
}

gint64 tasks_last_change(Database *database, const json_t *run) {
    g_autoptr(Rows) rows = database_read(database, "SELECT max(change) FROM tasks WHERE run = ?",
                                         "s", object_uid(run));
    return database_next(database, rows) ? sqlite3_column_int64(rows, 0) : 0;
}

void tasks_forget(Database *database, const json_t *run, const char *id) {
    if (id)
        database_write(database, NULL, "DELETE FROM tasks WHERE run = ? AND id = ?", "ss",
                       object_uid(run), id);
    else
        database_write(database, NULL, "DELETE FROM tasks WHERE run = ?", "s", object_uid(run));
}
