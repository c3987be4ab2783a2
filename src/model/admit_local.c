/* Warns of the fields that the schemas mark as ignored on the local back end. */
#include "base/quantity.h"
#include "base/text.h"
#include "model/object.h"
#include "model/walk.h"

/* False, "" and an empty list ask for nothing, so nothing is lost by ignoring them. */
static bool asks_for_nothing(const Member *member, const json_t *value) {
    const char *text = json_string_value(value);
    if (text)
        return !*text || (member->harmless && g_strv_contains(member->harmless, text));
    return json_is_false(value) ||
           (member->zero_is_unset && json_is_integer(value) && !json_integer_value(value)) ||
           (json_is_array(value) && !json_array_size(value)) ||
           (json_is_object(value) && !json_object_size(value));
}

static const char *why_ignored(const Schema *schema, const char *key, const json_t *value) {
    if (schema == &RESOURCE_LIST)
        return g_strv_contains(WORDS("cpu", "memory", GPU_RESOURCE), key) || !quantity_units(value)
                   ? NULL
                   : "only cpu, memory and " GPU_RESOURCE " are counted";
    const Member *member = schema_member(schema, key);
    return member && member->ignored && !asks_for_nothing(member, value) ? member->ignored : NULL;
}

static void warn_below(const Schema *schema, const json_t *value, GString *path,
                       Findings *findings) {
    if (!schema || schema->shape == SHAPE_OPEN)
        return;
    EACH_FIELD(key, field, value) {
        size_t length = path_push(path, key);
        const char *why = why_ignored(schema, key, field);
        if (why)
            findings_warn(findings, path->str,
                          "has no effect on this machine: %s; remove it to silence this", why);
        else
            warn_below(schema_child(schema, key), field, path, findings);
        g_string_truncate(path, length);
    }
    EACH_ITEM(item, value) {
        size_t length = path_push_index(path, item_index);
        warn_below(schema->item, item, path, findings);
        g_string_truncate(path, length);
    }
}

static void warn_if_left_alone(const json_t *job, Findings *findings) {
    const char *field =
        json_at(job, "spec.managedBy") ? "spec.managedBy" : "spec.runPolicy.managedBy";
    if (json_is_at(job, field, "kueue.x-k8s.io/multikueue"))
        findings_warn(findings, field,
                      "leaves the job to MultiKueue, which this machine does not have, so it will "
                      "not start; remove it");
}

static void warn_if_checkpoints_stray(const json_t *job, Findings *findings) {
    static const char FIELD[] = "spec.settings.checkpointDir";
    const char *folder = json_string_or(job, FIELD, "");
    const json_t *worker =
        json_array_get(json_at(job, "spec.replicaSpecs.Worker.template.spec.containers"), 0);
    if (*folder && *folder != '/' && !json_at(worker, "workingDir") &&
        !object_annotation(job, ANNOTATION_FOLDER))
        findings_warn(findings, FIELD,
                      "is relative, and each pod works in a folder of its own; write the whole "
                      "path, or give the Worker a workingDir");
}

void admit_warn_local(const Kind *kind, const json_t *object, Findings *findings) {
    g_autoptr(GString) path = g_string_new(NULL);
    warn_below(schema_of_kind(kind_written(kind, object)), object, path, findings);
    if (kind->is_job)
        warn_if_left_alone(object, findings);
    if (kind->id == KIND_ELASTIC_JOB)
        warn_if_checkpoints_stray(object, findings);
}
