/* The store's format. Its number, SQLite's user_version, is the count of migrations applied. */
#pragma once
#include <glib.h>
#include <sqlite3.h>
#include <stdbool.h>

/* Sets up a new connection and brings its file to the current format. */
bool migrations_apply(sqlite3 *connection, const char *path, GError **error);
