/* Checks a value against its schema, part by part. */
#pragma once
#include "model/admit.h"
#include "model/schema.h"

/* An object that the walk is inside. */
typedef struct Level {
    const Schema *schema;
    const json_t *value;
    size_t path_length;
    const struct Level *outer;
} Level;

struct Walk {
    Findings *findings;
    UnknownFields unknown;
    const Kind *kind; /* the version that the object was written in; NULL if it is no API object */
    const json_t *root;

    /* These follow the value in hand. */
    GString *path;
    const Schema *schema;
    const Level *level;
};

/* Drops nulls and unknown fields from `value`. `path` is where it is: "" for a whole object. */
void walk_start(Walk *walk, const char *path, const Schema *schema, json_t *value);

/* Both report on a field below the value in hand, or on that value itself if `below` is NULL. */
G_GNUC_PRINTF(3, 4) void walk_refuse(Walk *walk, const char *below, const char *format, ...);
G_GNUC_PRINTF(3, 4) void walk_warn(Walk *walk, const char *below, const char *format, ...);

/* Refuses `text`, and returns true, if it holds an unfilled {{ template }}. */
bool walk_refuse_template(Walk *walk, const char *below, const char *text);

/* Appends a key to a path, and returns the length to cut it back to. */
size_t path_push(GString *path, const char *key);
size_t path_push_index(GString *path, size_t index);

/* "a, b or c" */
char *words_describe(const char *const *words);

/* How to mend `key`, which the innermost level of the walk does not have. */
char *suggest_for_unknown(const Walk *walk, const char *key);

/* True once more findings would only bury the first. */
bool findings_are_full(const json_t *list);
