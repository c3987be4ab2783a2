/* What every API object has. Readers return borrowed values, or NULL for what is absent.
 * Objects that came from a store or a cache are shared: json_copy one before editing it. */
#pragma once
#include "base/clock.h"
#include "base/json.h"
#include "model/kinds.h"
#include "model/names.h"

const char *object_name(const json_t *object);
const char *object_namespace(const json_t *object);
const char *object_uid(const json_t *object);
const char *object_version(const json_t *object);
const char *object_label(const json_t *object, const char *key);
const char *object_annotation(const json_t *object, const char *key);
gint64 object_annotation_number(const json_t *object, const char *key, gint64 fallback);
bool object_is_deleting(const json_t *object);
bool object_has_finalizer(const json_t *object, const char *finalizer);

/* The reference to its controller, or else to its first owner. */
json_t *object_owner(const json_t *object);
const char *object_owner_uid(const json_t *object);

/* The condition of that type in its status, whether true or not. */
json_t *object_condition(const json_t *object, const char *type);

/* True once no controller has anything left to do for it, so that none need keep it in mind. */
bool object_is_settled(KindId kind, const json_t *object);

json_t *object_new(KindId kind, const char *namespace, const char *name);

/* A NULL value removes the key. */
void object_set_label(json_t *object, const char *key, const char *value);
void object_set_annotation(json_t *object, const char *key, const char *value);
void object_set_owner(json_t *object, const json_t *owner);
void object_add_finalizer(json_t *object, const char *finalizer);
void object_remove_finalizer(json_t *object, const char *finalizer);

/* A merge patch that gives an object the finalizers of an edited copy, unless it has changed. */
json_t *object_finalizers_patch(const json_t *edited);

/* An Event about `subject`, which lasts as long as the subject does. */
json_t *event_new(const json_t *subject, bool warning, const char *reason, const char *message);
