#include <string.h>

#include "cli/interactive.h"
#include "cli/lookup.h"

#define CLAIM_START "pvc/"

/* Its $WHERRY_OUTPUT, as a Tensorboard's logspath. */
static json_t *locate_output(Client *client, const json_t *job, GError **error) {
    json_auto_t *attempts =
        object_kind(job)->is_job ? api_get_about(client, job, "attempts", error) : json_object();
    const char *output = json_string_at(attempts, "output");
    if (attempts && !output)
        error_set(error, WHERRY_ERROR_INVALID,
                  "%s has no $WHERRY_OUTPUT; name a job that `wherry run` started, or apply a "
                  "Tensorboard with a logspath",
                  object_name(job));
    if (!output || !g_str_has_prefix(output, CLAIM_START))
        return json_text(output);
    g_auto(GStrv) parts = g_strsplit(output + strlen(CLAIM_START), ":", 2);
    return json_textf("pvc://%s/%s", parts[0], parts[1]);
}

static json_t *locate_outputs(Client *client, const Invocation *invocation, GError **error) {
    json_auto_t *jobs = lookup_all(client, invocation, error);
    json_auto_t *places = jobs ? json_object() : NULL;
    EACH_ITEM(job, jobs) {
        if (json_object_set_new(places, object_name(job), locate_output(client, job, error)) < 0)
            return NULL;
    }
    return json_incref(places);
}

static char *name_for(json_t *places) {
    g_autoptr(GString) names = g_string_new(NULL);
    EACH_FIELD(name, place, places) {
        g_string_append_printf(names, "%s ", name);
    }
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, names->str, -1);
    g_autofree char *suffix = g_strdup_printf("board-%.4s", digest);
    return interactive_name(json_object_iter_key(json_object_iter(places)), suffix);
}

/* A job may have been replaced by another of its name, with another folder. */
static void take_places(const Invocation *invocation, const json_t *wanted, json_t *found) {
    json_put(found, "spec", json_incref(json_at(wanted, "spec")));
    object_set_annotation(found, ANNOTATION_LOGS, object_annotation(wanted, ANNOTATION_LOGS));
    if (flag_given(invocation, "image"))
        object_set_annotation(found, ANNOTATION_IMAGE, flag_text(invocation, "image"));
}

static bool run_tensorboard(Invocation *invocation, GError **error) {
    if (!lookup_check_usage(invocation, error))
        return false;
    g_autoptr(Client) client = client_open(NULL, error);
    json_auto_t *places = client ? locate_outputs(client, invocation, error) : NULL;
    if (!places)
        return false;
    g_autofree char *name = name_for(places);
    g_autofree char *all = json_compact(places);
    json_auto_t *board = object_new(KIND_TENSORBOARD, invocation_namespace(invocation), name);
    json_put(board, "spec.logspath", json_incref(json_object_iter_value(json_object_iter(places))));
    object_set_annotation(board, ANNOTATION_LOGS, json_object_size(places) > 1 ? all : NULL);
    object_set_annotation(board, ANNOTATION_IMAGE, flag_text(invocation, "image"));
    return interactive_open(invocation, client, board, take_places, error);
}

const Command TENSORBOARD_COMMAND = {
    .name = "tensorboard",
    .summary = "Start TensorBoard on jobs' outputs, and print a link that logs in",
    .usage = "tensorboard NAME... [flags]",
    .details = "It shows the event files in each job's $WHERRY_OUTPUT.",
    .examples = "tensorboard mnist\n"
                "tensorboard small large",
    .flags =
        (const Flag[]){{"image", 0, "IMAGE", "an image that has TensorBoard"}, NAMESPACE_FLAG, {0}},
    .takes_words = true,
    .run = run_tensorboard,
};
