#include "cli/stage/stage.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/limits.h"
#include "cli/destination.h"
#include "cli/output.h"
#include "cli/stage/s3_tree.h"
#include "model/step.h"
#include "model/step_layout.h"

#define TERMINATION_MESSAGE "/dev/termination-log"

char *pod_fact(const char *name, GError **error) {
    g_autofree char *path = g_build_filename(POD_FACTS, name, NULL);
    char *text = NULL;
    g_file_get_contents(path, &text, NULL, error);
    return text;
}

char *result_path(size_t index) {
    return g_strdup_printf(STEP_AREA "/results/%zu", index);
}

static json_t *staging_read(GError **error) {
    g_autofree char *text = pod_fact(POD_FACT_STAGING, error);
    json_auto_t *staging = text ? json_parse(text, strlen(text), error) : NULL;
    if (staging && json_integer_or(staging, "format", 0) != STAGING_FORMAT) {
        error_set(error, WHERRY_ERROR_INVALID,
                  "this image of Wherry is older than the server; name the server's own in "
                  "cluster.image of its config.yaml");
        return NULL;
    }
    return json_incref(staging);
}

/* Reports a 1 for each that exists, and a 0 for each other. */
static bool find(const Invocation *invocation, GError **error) {
    g_autoptr(S3) s3 = s3_new();
    g_autoptr(GString) marks = g_string_new(NULL);
    const char *uri;
    for (guint i = 1; (uri = invocation_word(invocation, i)); i++) {
        bool exists = uri_in_s3(uri) ? s3_tree_exists(s3, uri_in_s3(uri), error)
                                     : uri_on_claim(uri) && access(uri, F_OK) == 0;
        if (*error)
            return false;
        g_string_append_c(marks, exists ? '1' : '0');
    }
    AUTO_FD int report = open(TERMINATION_MESSAGE, O_WRONLY | O_CLOEXEC);
    return (report >= 0 && fd_write_all(report, marks->str, marks->len)) ||
           error_set_errno(error, "cannot write " TERMINATION_MESSAGE);
}

/* A step's folder is at least two levels down, so never a whole claim, run or bucket. */
static bool is_step_folder(const char *place) {
    return place && path_stays_inside(place) &&
           g_regex_match_simple("^[^/.][^/]*/+[^/]", place, G_REGEX_RAW, 0);
}

static bool remove_folders(const Invocation *invocation, GError **error) {
    g_autoptr(S3) s3 = s3_new();
    const char *uri;
    for (guint i = 1; (uri = invocation_word(invocation, i)); i++) {
        if (is_step_folder(uri_in_s3(uri)) && !s3_tree_remove(s3, uri_in_s3(uri), error))
            return false;
        if (!is_step_folder(uri_on_claim(uri)))
            continue;
        if (!tree_remove(uri))
            return error_set_errno(error, "cannot remove %s", uri);
        g_autofree char *parent = g_path_get_dirname(uri);
        rmdir(parent);
    }
    return true;
}

/* `why` knows the line that a failure ends in. */
static bool serve_step(bool (*stage)(const json_t *, GError **), const char *verb) {
    g_autoptr(GError) error = NULL;
    json_auto_t *staging = staging_read(&error);
    if (staging && stage(staging, &error))
        return true;
    say("cannot %s %s%s%s", verb, staging ? "" : "its files: ", error->message,
        strstr(error->message, "; ") ? "" : "; see that its node has room on its disk");
    return false;
}

/* Process 1 gets no signal that it does not handle. */
static void on_termination(int number) {
    _exit(128 + number);
}

static bool run_stage(Invocation *invocation, GError **error) {
    const char *verb = invocation_word(invocation, 0);
    const char *first = invocation_word(invocation, 1);
    signal(SIGTERM, on_termination);
    /* The step's image may have any user. */
    umask(0);
    if (text_is(verb, "inputs"))
        return serve_step(stage_inputs, "fetch");
    if (text_is(verb, "outputs") && first) {
        limits.parameter_bytes = g_ascii_strtoll(first, NULL, 10);
        return serve_step(stage_outputs, "keep");
    }
    if (text_is(verb, "find"))
        return find(invocation, error);
    if (text_is(verb, "remove"))
        return remove_folders(invocation, error);
    return usage_error(error, "stage is for Wherry's own containers; use `wherry cp`");
}

const Command STAGE_COMMAND = {
    .name = "stage",
    .summary = "Move a step's inputs and outputs",
    .usage = "stage inputs\n"
             "stage outputs MOST-RESULT-BYTES\n"
             "stage find URI...\n"
             "stage remove URI...",
    .details = "Wherry's own containers run this for pipelines on a cluster.",
    .examples = "stage inputs",
    .takes_words = true,
    .words_end_flags = true,
    .run = run_stage,
};
