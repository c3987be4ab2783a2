#include "cli/artifacts.h"

#include <string.h>

#include "cli/api.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/transfer_cluster.h"

enum { MOST_NAMED = 20, LONGEST_NAME = 100 };

/* `inner` is a path inside the artifact, or "". */
static bool fetch(Transfer *transfer, const json_t *task, const json_t *artifact, const char *inner,
                  const char *local, GError **error) {
    transfer->task = json_string_at(task, "id");
    transfer->uri = json_string_or(artifact, "uri", "");
    return client_is_cluster(transfer->client)
               ? transfer_download_by_pod(transfer, inner, local, error)
               : transfer_download(transfer, inner, local, error);
}

/* A pipeline's names must not choose the place. A NULL `name` gives `folder` itself. */
static char *path_below(const char *folder, const char *name) {
    bool is_dots = text_is(name, "") || text_is(name, ".") || text_is(name, "..");
    g_autofree char *step = name ? g_strconcat(is_dots ? "_" : "", name, NULL) : NULL;
    return g_build_filename(folder, step ? g_strdelimit(step, "/", '_') : NULL, NULL);
}

/* As with `cp -r`, a copy keeps its name only inside a folder. */
static char *path_of_copy(const char *local, const char *name) {
    bool goes_inside = !text_is(local, "-") &&
                       (g_str_has_suffix(local, "/") || g_file_test(local, G_FILE_TEST_IS_DIR));
    return path_below(local, goes_inside ? name : NULL);
}

/* Of a list, each goes under its number. What is not to be had is passed over. */
static bool fetch_output(Transfer *transfer, const json_t *task, const char *name,
                         const json_t *artifacts, const char *local, GError **error) {
    EACH_ITEM(artifact, artifacts) {
        g_autofree char *number = g_strdup_printf("%zu", artifact_index);
        g_autofree char *path = path_below(local, json_array_size(artifacts) > 1 ? number : NULL);
        g_autoptr(GError) failure = NULL;
        if (json_true_at(artifact, "empty") || fetch(transfer, task, artifact, "", path, &failure))
            continue;
        if (!error_is(failure, WHERRY_ERROR_FORBIDDEN) &&
            !error_is(failure, WHERRY_ERROR_NOT_FOUND)) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
        g_autofree char *line =
            g_strdup_printf("%s/%s: %s", json_string_or(task, "label", ""), name, failure->message);
        g_autofree char *plain = output_plain(line, 0);
        say_warning("left out %s", plain);
    }
    return true;
}

static bool fetch_step(Transfer *transfer, const json_t *task, const char *local, GError **error) {
    EACH_FIELD(name, artifacts, json_at(task, "outputs.artifacts")) {
        g_autofree char *path = path_below(local, name);
        if (!fetch_output(transfer, task, name, artifacts, path, error))
            return false;
    }
    return true;
}

/* `known` is an object whose keys are all that there is. */
static bool refuse_name(const char *holder, const char *noun, const char *name, const json_t *known,
                        GError **error) {
    g_autoptr(GString) names = g_string_new(NULL);
    size_t count = 0;
    EACH_FIELD(key, value, known) {
        g_autofree char *plain = output_plain(key, LONGEST_NAME);
        if (count++ < MOST_NAMED)
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", plain);
    }
    if (count > MOST_NAMED)
        g_string_append_printf(names, " and %zu more", count - MOST_NAMED);
    return error_set(error, WHERRY_ERROR_NOT_FOUND, "%s has no %s \"%s\"; it has %s", holder, noun,
                     name, count ? names->str : "none so far");
}

static bool fetch_named(Transfer *transfer, const json_t *task, const char *name, const char *inner,
                        const char *local, GError **error) {
    const char *label = json_string_at(task, "label");
    const json_t *outputs = json_at(task, "outputs.artifacts");
    const json_t *artifacts = json_object_get(outputs, name);
    if (!artifacts)
        return refuse_name(label, "artifact", name, outputs, error);
    g_autofree char *path = path_of_copy(local, name);
    if (json_array_size(artifacts) != 1 && *inner)
        return error_set(error, WHERRY_ERROR_INVALID, "%s/%s is a list; copy it whole", label,
                         name);
    if (json_array_size(artifacts) != 1)
        return transfer_check_pourable(text_is(local, "-"), error) &&
               fetch_output(transfer, task, name, artifacts, path, error);
    const json_t *artifact = json_array_get(artifacts, 0);
    if (json_true_at(artifact, "empty"))
        return error_set(error, WHERRY_ERROR_NOT_FOUND,
                         "%s wrote no file for %s; `wherry describe run/%s` shows its metadata",
                         label, name, object_name(transfer->holder));
    return fetch(transfer, task, artifact, inner, *inner ? local : path, error);
}

/* {LABEL: record} */
static json_t *steps_with_artifacts(const json_t *tasks) {
    json_t *steps = json_object();
    EACH_ITEM(task, json_at(tasks, "items")) {
        if (json_object_size(json_at(task, "outputs.artifacts")))
            json_object_set(steps, json_string_or(task, "label", ""), task);
    }
    return steps;
}

bool artifacts_download(Transfer *transfer, const char *remote, const char *local, GError **error) {
    json_auto_t *tasks = api_get_about(transfer->client, transfer->holder, "tasks", error);
    if (!tasks)
        return false;
    json_auto_t *steps = steps_with_artifacts(tasks);
    g_auto(GStrv) parts = g_strsplit(text_is(remote, ".") ? "" : remote, "/", 3);
    const json_t *task = parts[0] ? json_object_get(steps, parts[0]) : NULL;
    if (parts[0] && !task)
        return refuse_name(object_name(transfer->holder), "step with artifacts named", parts[0],
                           steps, error);
    if (task && parts[1] && *parts[1])
        return fetch_named(transfer, task, parts[1], parts[2] ? parts[2] : "", local, error);
    if (!transfer_check_pourable(text_is(local, "-"), error))
        return false;
    if (task) {
        g_autofree char *path = path_of_copy(local, parts[0]);
        return fetch_step(transfer, task, path, error);
    }
    EACH_FIELD(label, step, steps) {
        g_autofree char *path = path_below(local, label);
        if (!fetch_step(transfer, step, path, error))
            return false;
    }
    return true;
}
