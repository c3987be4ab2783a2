#include "trainer/checkpoints.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "trainer/process.h"
#include "trainer/survey.h"

#define MANIFEST "manifest.json"
#define PREFIX "version-"

char *checkpoint_path(const char *folder, gint64 version) {
    return g_strdup_printf("%s/" PREFIX "%" G_GINT64_FORMAT, folder, version);
}

static bool check_manifest(const json_t *manifest, GError **error) {
    if (!json_is_count(json_at(manifest, "version")) ||
        !json_is_count(json_at(manifest, "generation")))
        return error_set(error, WHERRY_ERROR_INVALID, "its version or generation is no count");
    EACH_ITEM(file, json_at(manifest, "files")) {
        if (strchr(json_string_or(file, "name", "/"), '/'))
            return error_set(error, WHERRY_ERROR_INVALID, "it names a file that is not beside it");
    }
    return survey_check(json_at(manifest, "survey"), error);
}

json_t *checkpoint_read(const char *path, GError **error) {
    g_autofree char *file = g_build_filename(path, MANIFEST, NULL), *text = NULL;
    size_t length;
    if (!g_file_get_contents(file, &text, &length, NULL)) {
        error_set(error, WHERRY_ERROR_NOT_FOUND,
                  "%s is not a checkpoint of Wherry's: it has no " MANIFEST " that can be read",
                  path);
        return NULL;
    }
    json_auto_t *manifest = json_parse(text, length, error);
    if (!manifest) {
        g_prefix_error(error, "%s is damaged: ", file);
        return NULL;
    }
    if (json_integer_or(manifest, "format", 0) != CHECKPOINT_FORMAT) {
        error_set(error, WHERRY_ERROR_INVALID,
                  "%s has format %d, and this Wherry reads format %d; upgrade Wherry", file,
                  (int)json_integer_or(manifest, "format", 0), CHECKPOINT_FORMAT);
        return NULL;
    }
    g_autoptr(GError) fault = NULL;
    if (!check_manifest(manifest, &fault)) {
        error_set(error, WHERRY_ERROR_INVALID, "%s is damaged: %s; move that checkpoint away", file,
                  fault->message);
        return NULL;
    }
    json_put(manifest, "path", json_text(path));
    return json_incref(manifest);
}

static int compare_numbers(const void *a, const void *b) {
    return (*(const gint64 *)a > *(const gint64 *)b) - (*(const gint64 *)a < *(const gint64 *)b);
}

static GArray *versions_in(const char *folder) {
    GArray *versions = g_array_new(FALSE, FALSE, sizeof(gint64));
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        gint64 version;
        if (g_str_has_prefix(name, PREFIX) &&
            g_ascii_string_to_signed(name + strlen(PREFIX), 10, 0, G_MAXINT64, &version, NULL))
            g_array_append_val(versions, version);
    }
    g_array_sort(versions, compare_numbers);
    return versions;
}

json_t *checkpoint_read_newest(const char *path, GError **error) {
    g_autoptr(GArray) versions = versions_in(path);
    g_autofree char *newest =
        versions->len ? checkpoint_path(path, g_array_index(versions, gint64, versions->len - 1))
                      : NULL;
    return checkpoint_read(newest ? newest : path, error);
}

json_t *checkpoints_list(const char *folder, GError **error) {
    g_autoptr(GArray) versions = versions_in(folder);
    json_auto_t *list = json_array();
    for (guint i = 0; i < versions->len; i++) {
        json_int_t version = g_array_index(versions, gint64, i);
        g_autofree char *path = checkpoint_path(folder, version);
        json_auto_t *manifest = checkpoint_read(path, error);
        if (!manifest)
            return NULL;
        json_array_append_new(list, json_pack("{s:I, s:s, s:b}", "version", version, "job",
                                              json_string_or(manifest, "job", ""), "kept",
                                              json_true_at(manifest, "kept")));
    }
    return json_incref(list);
}

/* A name of its own, since a shard of an earlier generation may still be writing to another. */
static char *new_draft_path(const char *folder, const char *job) {
    g_autofree char *suffix = text_random_suffix(8);
    return g_strdup_printf("%s/.draft-%s-%s", folder, job, suffix);
}

char *checkpoint_begin(const char *folder, const char *job, GError **error) {
    g_autofree char *prefix = g_strdup_printf(".draft-%s-", job);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (g_str_has_prefix(name, prefix))
            tree_remove(path);
    }
    g_autofree char *draft = new_draft_path(folder, job);
    if (g_mkdir_with_parents(draft, 0777) == 0)
        return g_steal_pointer(&draft);
    error_set_errno(error, "cannot write checkpoints in %s", folder);
    return NULL;
}

bool checkpoint_publish(const char *folder, const char *draft, const json_t *manifest,
                        GError **error) {
    g_autofree char *file = g_build_filename(draft, MANIFEST, NULL), *text = json_compact(manifest);
    g_autofree char *path = checkpoint_path(folder, json_integer_or(manifest, "version", 0));
    AUTO_FD int fd = open(file, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (fd < 0 || !fd_write_all(fd, text, strlen(text)) || fsync(fd) < 0 || !folder_sync(draft))
        return error_set_errno(error, "cannot write %s", file);
    crash_point("master-mid-checkpoint");
    if (rename(draft, path) < 0 || !folder_sync(folder))
        return error_set_errno(error, "cannot make %s", path);
    crash_point("master-after-checkpoint");
    return true;
}

/* Renamed first, so that half of one is never taken for a checkpoint. */
void checkpoint_remove(const char *folder, const char *job, gint64 version) {
    g_autofree char *path = checkpoint_path(folder, version), *bin = new_draft_path(folder, job);
    if (rename(path, bin) == 0)
        tree_remove(bin);
}
