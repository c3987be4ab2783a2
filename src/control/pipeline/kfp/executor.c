/* What a step is told of its inputs and outputs, and what it says back.
 * An artifact of ours may be marked `empty`, if its step wrote no file. One that is imported
 * anew has the run's uid in `importedBy`, so that nothing made from it is found in the cache. */
#include "base/text.h"
#include "control/pipeline/kfp/parts.h"
#include "model/step.h"

/* Among the results, beside the names of parameters, which hold no slash. */
#define EXECUTOR_OUTPUT_KEY "/executor"

static const json_t *outputs_of(const Task *task, const char *sort) {
    return entry_at(task->template->source, "outputDefinitions", sort);
}

static char *path_in_folder(const Occasion *occasion, const char *prefix, const char *name) {
    g_autofree char *folder = artifact_path(occasion->folder);
    return g_strconcat(folder, "/", prefix, name, NULL);
}

/* With a prefix, since dsl.get_uri() puts an artifact at "Output" whatever it is called. */
char *kfp_parameter_file(const Occasion *occasion, const char *name) {
    return path_in_folder(occasion, "parameter-", name);
}

char *kfp_executor_output_file(const Occasion *occasion) {
    return path_in_folder(occasion, "", "executor_output.json");
}

static json_t *artifact_new(const char *name, json_t *uri, json_t *type, json_t *metadata) {
    return json_pack("{s:s, s:o, s:o, s:o}", "name", name, "uri", uri, "type",
                     type ? json_incref(type)
                          : json_pack("{s:s}", "schemaTitle", "system.Artifact"),
                     "metadata", metadata ? json_copy(metadata) : json_object());
}

json_t *kfp_input_artifacts(const Occasion *occasion, const char *name) {
    json_t *list = json_array();
    EACH_ITEM(artifact, entry_at(occasion->inputs, "artifacts", name)) {
        json_array_append_new(list, artifact_new(json_string_or(artifact, "name", name),
                                                 json_incref(json_at(artifact, "uri")),
                                                 json_at(artifact, "type"),
                                                 json_at(artifact, "metadata")));
    }
    return list;
}

json_t *kfp_output_artifacts(const Task *task, const Occasion *occasion, const char *name) {
    const json_t *declared = json_object_get(outputs_of(task, "artifacts"), name);
    return json_pack("[o]", artifact_new(name, json_textf("%s/%s", occasion->folder, name),
                                         json_at(declared, "artifactType"),
                                         json_at(declared, "metadata")));
}

json_t *kfp_executor_input(const Task *task, const Occasion *occasion) {
    json_t *values = json_object(), *given = json_object();
    EACH_FIELD(name, declared, json_at(task->template->source, "inputDefinitions.parameters")) {
        json_object_set(values, name, entry_at(occasion->inputs, "parameters", name));
    }
    EACH_FIELD(name, declared, json_at(task->template->source, "inputDefinitions.artifacts")) {
        if (entry_at(occasion->inputs, "artifacts", name))
            json_object_set_new(
                given, name, json_pack("{s:o}", "artifacts", kfp_input_artifacts(occasion, name)));
    }
    json_t *files = json_object(), *planned = json_object();
    EACH_FIELD(name, declared, outputs_of(task, "parameters")) {
        g_autofree char *path = kfp_parameter_file(occasion, name);
        json_object_set_new(files, name, json_pack("{s:o}", "outputFile", json_text(path)));
    }
    EACH_FIELD(name, declared, outputs_of(task, "artifacts")) {
        json_object_set_new(
            planned, name,
            json_pack("{s:o}", "artifacts", kfp_output_artifacts(task, occasion, name)));
    }
    g_autofree char *path = kfp_executor_output_file(occasion);
    return json_pack("{s:{s:o, s:o}, s:{s:o, s:o, s:o}}", "inputs", "parameterValues", values,
                     "artifacts", given, "outputs", "parameters", files, "artifacts", planned,
                     "outputFile", json_text(path));
}

/* A step that takes only URIs fetches what is remote by itself. */
static void stage_inputs(const Filling *filling, json_t *staging) {
    json_auto_t *by_uri = json_object();
    EACH_FIELD(name, list, json_at(filling->occasion.inputs, "artifacts")) {
        EACH_ITEM(artifact, list) {
            const char *uri = json_string_or(artifact, "uri", "");
            g_autofree char *path = artifact_path(uri);
            if (*path == '/' && (*uri == '/' || filling->uses_paths) &&
                !json_true_at(artifact, "empty"))
                json_object_set_new(by_uri, uri, json_pack("{s:s, s:s}", "path", path, "uri", uri));
        }
    }
    json_t *inputs = json_object_size(by_uri) ? json_edit_array(staging, "inputs") : NULL;
    EACH_FIELD(uri, entry, by_uri) {
        json_array_append(inputs, entry);
    }
}

json_t *kfp_staging_new(const Filling *filling) {
    json_t *staging = json_object();
    stage_inputs(filling, staging);
    json_auto_t *results = json_object();
    EACH_FIELD(name, declared, outputs_of(filling->task, "parameters")) {
        g_autofree char *path = kfp_parameter_file(&filling->occasion, name);
        json_object_set_new(results, name, json_text(path));
    }
    if (filling->uses_executor_output) {
        g_autofree char *path = kfp_executor_output_file(&filling->occasion);
        json_object_set_new(results, EXECUTOR_OUTPUT_KEY, json_text(path));
    }
    if (json_object_size(results))
        json_object_set(staging, "results", results);
    if (json_object_size(results) || json_object_size(outputs_of(filling->task, "artifacts")))
        json_put(staging, "folder", json_text(filling->occasion.folder));
    return staging;
}

/* What a step has left behind. */
typedef struct {
    const Task *task;
    const Occasion *occasion;
    const json_t *results, *said; /* the second is its executor output */
} Ending;

static json_t *read_parameter(const Ending *ending, const char *name, const json_t *declared,
                              GError **error) {
    json_t *said = entry_at(ending->said, "parameterValues", name);
    const char *text = json_string_value(entry_at(ending->results, "files", name));
    if (!said && !text) {
        kfp_refuse(error,
                   "did not give its output %s; return it, or write it to the file that the step "
                   "is given for it",
                   name);
        return NULL;
    }
    json_t *value =
        said ? kfp_value_fit(declared, said, error) : kfp_value_read(declared, text, error);
    g_prefix_error(error, "has an output %s that ", name);
    return value;
}

/* What follows `folder` and a slash in `place`, or NULL if it is elsewhere. */
static const char *inside(const char *place, const char *folder) {
    size_t length = strlen(folder);
    return strncmp(place, folder, length) == 0 && place[length] == '/' ? place + length + 1 : NULL;
}

static bool take_custom_path(const Ending *ending, const json_t *said, json_t *artifact,
                             GError **error) {
    const char *path = json_string_or(said, "custom_path", json_string_or(said, "customPath", ""));
    g_autofree char *folder = artifact_path(ending->occasion->folder);
    const char *rest = inside(path, folder);
    if (rest)
        json_put(artifact, "uri", json_textf("%s/%s", ending->occasion->folder, rest));
    return !*path || rest ||
           kfp_refuse(error,
                      "put its output %s at the custom_path %.300s, and only what is in the step's "
                      "folder is kept; copy it to the artifact's own path",
                      json_string_at(artifact, "name"), path);
}

static void mark_if_empty(const Ending *ending, json_t *artifact) {
    const char *uri = json_string_at(artifact, "uri");
    const char *rest = inside(uri, ending->occasion->folder);
    g_autofree char *top = rest ? g_strndup(uri, (size_t)(rest - uri) + strcspn(rest, "/")) : NULL;
    if (top && !entry_at(ending->results, "kept", top))
        json_put(artifact, "empty", json_true());
}

static json_t *read_artifacts(const Ending *ending, const char *name, GError **error) {
    json_auto_t *planned = kfp_output_artifacts(ending->task, ending->occasion, name);
    const json_t *reports = json_at(entry_at(ending->said, "artifacts", name), "artifacts");
    json_auto_t *list = json_array();
    for (size_t i = 0; i < MAX(json_array_size(reports), 1); i++) {
        const json_t *said = json_array_get(reports, i);
        json_t *artifact = json_copy(json_array_get(planned, 0));
        json_array_append_new(list, artifact);
        if (*json_string_or(said, "uri", ""))
            json_object_set(artifact, "uri", json_at(said, "uri"));
        if (!take_custom_path(ending, said, artifact, error))
            return NULL;
        if (*json_string_or(said, "name", ""))
            json_object_set(artifact, "name", json_at(said, "name"));
        json_object_update(json_edit_object(artifact, "metadata"), json_at(said, "metadata"));
        mark_if_empty(ending, artifact);
    }
    return json_incref(list);
}

static json_t *container_outputs(const Task *task, const Occasion *occasion, const json_t *results,
                                 GError **error) {
    const char *text = json_string_value(entry_at(results, "files", EXECUTOR_OUTPUT_KEY));
    json_auto_t *said = text && *text ? kfp_value_from_json(text) : json_object();
    if (!json_is_object(said)) {
        kfp_refuse(error, "%s",
                   text && (strstr(text, "NaN") || strstr(text, "Infinity"))
                       ? "gave NaN or Infinity as an output or a metric, and JSON has neither; "
                         "give a finite number, or text"
                       : "wrote an executor_output.json that is no JSON object; correct it");
        return NULL;
    }
    Ending ending = {task, occasion, results, said};
    json_auto_t *parameters = json_object();
    json_auto_t *artifacts = json_object();
    EACH_FIELD(name, declared, outputs_of(task, "parameters")) {
        if (json_object_set_new(parameters, name, read_parameter(&ending, name, declared, error)))
            return NULL;
    }
    EACH_FIELD(name, declared, outputs_of(task, "artifacts")) {
        if (json_object_set_new(artifacts, name, read_artifacts(&ending, name, error)))
            return NULL;
    }
    return kfp_values_new(parameters, artifacts);
}

static json_t *importer_outputs(const Task *task, const Occasion *occasion, GError **error) {
    const json_t *importer = json_at(task->template->source, "notes.importer");
    /* Only the input has the parameters of an f-string filled in. */
    json_t *uri = entry_at(occasion->inputs, "parameters",
                           json_string_or(importer, "artifactUri.runtimeParameter", "uri"));
    uri = uri ? uri : json_at(importer, "artifactUri.constant");
    if (!json_string_length(uri)) {
        kfp_refuse(error, "has no URI to import; give artifact_uri a path or a URI");
        return NULL;
    }
    Filling filling = {task, {occasion->run, occasion->inputs, occasion->task_id}};
    json_auto_t *none = json_object();
    json_t *written = json_at(importer, "metadata");
    json_auto_t *metadata = kfp_fill_constant(&filling, written ? written : none, error);
    if (!metadata)
        return NULL;
    json_auto_t *artifacts = json_object();
    EACH_FIELD(name, declared, outputs_of(task, "artifacts")) {
        json_t *artifact =
            artifact_new(name, json_incref(uri), json_at(importer, "typeSchema"), metadata);
        if (json_true_at(importer, "reimport"))
            json_put(artifact, "importedBy", json_text(occasion->run->uid));
        json_object_set_new(artifacts, name, json_pack("[o]", artifact));
    }
    return kfp_values_new(NULL, artifacts);
}

json_t *kfp_step_outputs(const Task *task, const Occasion *occasion, const json_t *results,
                         GError **error) {
    if (task->template->kind == TEMPLATE_IMPORT)
        return importer_outputs(task, occasion, error);
    return kfp_is_claim_step(task) ? kfp_claim_outputs(task, occasion)
                                   : container_outputs(task, occasion, results, error);
}
