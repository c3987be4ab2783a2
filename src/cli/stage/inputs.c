#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/stage/s3_tree.h"
#include "cli/stage/stage.h"
#include "model/step.h"
#include "model/step_layout.h"
#include "shim/launcher/shared.h"

extern const char embedded_environment_builder[];
extern const unsigned char embedded_launcher[];
extern const size_t embedded_launcher_size;

static bool write_file(const char *path, const void *bytes, size_t length, int mode,
                       GError **error) {
    if (!shared_make_parents(path))
        return error_set_errno(error, "cannot make the folder for %s", path);
    return g_file_set_contents_full(path, bytes, (gssize)length, G_FILE_SET_CONTENTS_NONE, mode,
                                    error);
}

static bool write_text(const char *path, const char *text, GError **error) {
    return write_file(path, text, strlen(text), 0666, error);
}

static void add_order(GString *orders, const char *verb, const char *first, const char *second) {
    const char *words[] = {verb, first, second};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        g_string_append_len(orders, words[i], (gssize)strlen(words[i]) + 1);
}

static bool fetch(S3 *s3, const char *uri, const char *target, GError **error) {
    if (uri_in_s3(uri))
        return s3_tree_fetch(s3, uri_in_s3(uri), target, error);
    /* It is on a volume of the step's own, or in its image. */
    if (!uri_on_claim(uri) && text_is(uri, target))
        return true;
    if (!uri_on_claim(uri))
        return error_set(error, WHERRY_ERROR_NOT_FOUND,
                         "on a cluster, Wherry reads only s3:// and its own claim; copy it to S3, "
                         "or have the step fetch it");
    if (access(uri, F_OK) < 0)
        return error_set(error, WHERRY_ERROR_NOT_FOUND,
                         "it is no longer on the claim; run the pipeline again");
    return shared_copy(uri, target) || error_set_errno(error, "cannot copy it");
}

static bool stage_input(S3 *s3, const json_t *input, size_t index, GString *orders,
                        GError **error) {
    const char *path = json_string_or(input, "path", "");
    const char *uri = json_string_at(input, "uri");
    g_autofree char *sub_path = input_sub_path(index);
    g_autofree char *waiting = g_build_filename(STEP_AREA, sub_path, NULL);
    InputWay way = input_way(input);
    if (way == INPUT_COPIED)
        add_order(orders, ORDER_INPUT, waiting, path);
    g_autoptr(GError) failure = NULL;
    if (uri ? fetch(s3, uri, way == INPUT_IN_PLACE ? path : waiting, &failure)
            : write_text(waiting, json_string_or(input, "text", ""), &failure))
        return true;
    if (error_is(failure, WHERRY_ERROR_NOT_FOUND) && json_true_at(input, "optional"))
        return true;
    g_propagate_prefixed_error(error, g_steal_pointer(&failure),
                               "its input %s: ", uri ? uri : path);
    return false;
}

static void order_outputs(const json_t *staging, GString *orders) {
    const char *folder = json_string_at(staging, "folder");
    if (folder) {
        g_autofree char *path = artifact_path(folder);
        add_order(orders, ORDER_FOLDER, path, "");
    }
    EACH_ITEM(output, json_at(staging, "outputs")) {
        g_autofree char *kept = artifact_path(json_string_or(output, "uri", ""));
        add_order(orders, ORDER_OUTPUT, json_string_or(output, "path", ""), kept);
    }
    size_t index = 0;
    EACH_FIELD(key, path, json_at(staging, "results")) {
        g_autofree char *copy = result_path(index++);
        add_order(orders, ORDER_OUTPUT, json_is_string(path) ? json_string_value(path) : "", copy);
    }
}

static bool write_tools(const json_t *staging, const GString *orders, GError **error) {
    if (json_at(staging, "install") &&
        !write_text(STEP_BUILDER, embedded_environment_builder, error))
        return false;
    return write_file(LAUNCHER_PROGRAM, embedded_launcher, embedded_launcher_size, 0755, error) &&
           write_file(LAUNCHER_ORDERS, orders->str, orders->len, 0644, error) &&
           (mkfifo(LAUNCHER_LIFELINE, 0666) == 0 || errno == EEXIST ||
            error_set_errno(error, "cannot make " LAUNCHER_LIFELINE));
}

bool stage_inputs(const json_t *staging, GError **error) {
    g_autoptr(S3) s3 = s3_new();
    g_autoptr(GString) orders = g_string_new(NULL);
    EACH_ITEM(input, json_at(staging, "inputs")) {
        if (!stage_input(s3, input, input_index, orders, error))
            return false;
    }
    order_outputs(staging, orders);
    if (write_tools(staging, orders, error))
        return true;
    g_prefix_error(error, "Wherry's tools: ");
    return false;
}
