#include "cluster/local/images.h"

#include <string.h>

#include "base/files.h"
#include "base/home.h"
#include "base/text.h"
#include "model/names.h"

extern const char embedded_benchmark[];

/* In a checkout, the environment that scripts/setup filled has TensorFlow. */
static json_t *checkout_environment(void) {
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *environment = program ? g_canonicalize_filename("../../.venv", program) : NULL;
    g_autofree char *setup =
        program ? g_canonicalize_filename("../../scripts/setup", program) : NULL;
    return setup && g_file_test(setup, G_FILE_TEST_EXISTS) &&
                   g_file_test(environment, G_FILE_TEST_IS_DIR)
               ? json_text(environment)
               : NULL;
}

json_t *images_table(const json_t *config) {
    json_t *table = json_array();
    json_array_extend(table, json_at(config, "images"));
    g_autofree char *folder = home_path("builtin", NULL);
    json_array_append_new(table, json_pack("{s:s, s:o, s:o*, s:b}", "match",
                                           "gcr.io/kubeflow/tf-benchmarks-?pu", "folder",
                                           json_text(folder), "environment", checkout_environment(),
                                           "builtin", true));
    json_array_append_new(table, json_pack("{s:s}", "match", "elasticdl"));
    json_array_append_new(table, json_pack("{s:s}", "match", OWN_IMAGE));
    return table;
}

const json_t *images_find(const json_t *table, const char *image) {
    const char *slash = strrchr(image, '/');
    const char *last_part = slash ? slash : image;
    g_autofree char *untagged =
        g_strndup(image, (size_t)(last_part - image) + strcspn(last_part, ":@"));
    EACH_ITEM(entry, table) {
        const char *pattern = json_string_or(entry, "match", "");
        if (g_pattern_match_simple(pattern, image) || g_pattern_match_simple(pattern, untagged))
            return entry;
    }
    return NULL;
}

bool images_prepare(const json_t *entry, GError **error) {
    if (!json_true_at(entry, "builtin"))
        return true;
    const char *folder = json_string_at(entry, "folder");
    g_autofree char *path = g_build_filename(folder, "tf_cnn_benchmarks.py", NULL);
    g_autofree char *present = NULL;
    g_file_get_contents(path, &present, NULL, NULL);
    return text_is(present, embedded_benchmark) ||
           (folder_make(folder, error) && file_write_private(path, embedded_benchmark, -1, error));
}

char *images_warning(const json_t *table, const char *image) {
    if (text_is(image, HOST_IMAGE) || images_find(table, image))
        return NULL;
    return g_strdup_printf("the image %s is not used, and its command runs directly on this "
                           "machine; to choose its environment, map it under `images` in "
                           "config.yaml",
                           image);
}
