/* A run as kfp 1 expects it: an Argo Workflow with nodes, their metrics and their artifacts. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/libarchive.h"
#include "base/limits.h"
#include "base/text.h"
#include "server/kfp/fields.h"
#include "server/kfp/handlers.h"
#include "server/kfp/lookup.h"
#include "server/kfp/versions.h"

static const char *node_type(const json_t *task) {
    if (json_is_at(task, "state", "Skipped") || json_is_at(task, "state", "Omitted"))
        return "Skipped";
    return json_is_at(task, "kind", "group")  ? "DAG"
           : json_is_at(task, "kind", "loop") ? "TaskGroup"
                                              : "Pod";
}

static json_t *node_of(const json_t *run, const json_t *task) {
    json_t *node = json_pack(
        "{s:O, s:o, s:O*, s:O*, s:s, s:s, s:O*, s:O*, s:O*, s:O*, s:O*}", "id", json_at(task, "id"),
        "name", json_textf("%s.%s", object_name(run), json_string_or(task, "label", "")),
        "displayName", json_at(task, "label"), "templateName", json_at(task, "name"), "type",
        node_type(task), "phase", kfp_state(json_string_at(task, "state"), KFP_V1), "startedAt",
        json_at(task, "startedAt"), "finishedAt", json_at(task, "finishedAt"), "message",
        json_at(task, "message"), "boundaryID", json_at(task, "parent"), "children",
        json_at(task, "children"));
    if (json_at(task, "outputs.parameters"))
        json_put(node, "outputs.parameters", v1_parameters(json_at(task, "outputs.parameters")));
    EACH_FIELD(name, artifacts, json_at(task, "outputs.artifacts")) {
        json_array_append_new(json_edit_array(node, "outputs.artifacts"),
                              json_pack("{s:s, s:O*}", "name", name, "path",
                                        json_at(json_array_get(artifacts, 0), "uri")));
    }
    return node;
}

static json_t *arguments_of(const json_t *run, const json_t *workflow) {
    json_auto_t *values = json_object();
    EACH_ITEM(declared, json_at(workflow, "spec.arguments.parameters")) {
        json_object_set(values, json_string_or(declared, "name", ""), json_at(declared, "value"));
    }
    json_object_update(values, json_at(run, "spec.parameters"));
    return v1_parameters(values);
}

json_t *workflow_of(const json_t *run, json_t *spec, const json_t *tasks) {
    json_t *workflow =
        json_at(spec, "kind")
            ? json_copy(spec)
            : json_pack("{s:s, s:s}", "apiVersion", "argoproj.io/v1alpha1", "kind", "Workflow");
    static const char *const SHARED[] = {"metadata.name", "metadata.namespace", "metadata.uid",
                                         "metadata.creationTimestamp"};
    for (size_t i = 0; i < G_N_ELEMENTS(SHARED); i++)
        json_put(workflow, SHARED[i], json_incref(json_at(run, SHARED[i])));
    json_put(workflow, "spec.arguments.parameters", arguments_of(run, workflow));

    json_auto_t *shown = tasks_shown(tasks);
    json_t *nodes = json_object();
    EACH_FIELD(id, task, shown) {
        json_object_set_new(nodes, id, node_of(run, task));
    }
    const json_t *progress = json_at(run, "status.progress");
    json_put(workflow, "status",
             json_pack("{s:s, s:O*, s:O*, s:O*, s:o}", "phase", kfp_run_state(run, KFP_V1),
                       "startedAt", json_at(progress, "startTime"), "finishedAt",
                       json_at(progress, "completionTime"), "message", json_at(progress, "message"),
                       "nodes", nodes));
    return workflow;
}

static json_t *artifact_of(const json_t *task, const char *name) {
    return json_array_get(json_object_get(json_at(task, "outputs.artifacts"), name), 0);
}

json_t *workflow_metrics(const json_t *tasks) {
    json_t *metrics = NULL;
    EACH_ITEM(task, tasks) {
        EACH_ITEM(metric, json_at(artifact_of(task, "mlpipeline-metrics"), "metadata.metrics")) {
            json_t *value = message_at(metric, "number_value");
            if (!json_string_at(metric, "name") || !json_is_number(value))
                continue;
            metrics = metrics ? metrics : json_array();
            json_array_append_new(metrics, json_pack("{s:O, s:O, s:O, s:s*}", "name",
                                                     json_at(metric, "name"), "node_id",
                                                     json_at(task, "id"), "number_value", value,
                                                     "format", json_string_at(metric, "format")));
        }
    }
    return metrics;
}

/* Argo keeps each artifact as a .tar.gz, and clients unpack what they get. */
static bool pack(int archive_fd, GMappedFile *file) {
    la_ssize_t length = (la_ssize_t)g_mapped_file_get_length(file);
    struct archive *archive = libarchive.archive_write_new();
    struct archive_entry *entry = libarchive.archive_entry_new();
    libarchive.archive_entry_set_pathname(entry, "data");
    libarchive.archive_entry_set_mode(entry, AE_IFREG | 0644);
    libarchive.archive_entry_set_size(entry, length);
    libarchive.archive_write_set_format_gnutar(archive);
    libarchive.archive_write_add_filter_gzip(archive);
    bool is_packed =
        libarchive.archive_write_open_fd(archive, archive_fd) == ARCHIVE_OK &&
        libarchive.archive_write_header(archive, entry) == ARCHIVE_OK &&
        (!length || libarchive.archive_write_data(archive, g_mapped_file_get_contents(file),
                                                  length) == length) &&
        libarchive.archive_write_close(archive) == ARCHIVE_OK;
    libarchive.archive_entry_free(entry);
    libarchive.archive_write_free(archive);
    return is_packed;
}

/* NULL for a folder, or a file that is gone or large. */
static char *pack_as_base64(const char *path) {
    struct stat facts;
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 || fstat(fd, &facts) != 0 || !S_ISREG(facts.st_mode) ||
        facts.st_size > limits.manifest_bytes)
        return NULL;
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(fd, FALSE, NULL);
    AUTO_FD int archive_fd = memfd_create("artifact", MFD_CLOEXEC);
    g_autoptr(GMappedFile) packed = file && archive_fd >= 0 && pack(archive_fd, file)
                                        ? g_mapped_file_new_from_fd(archive_fd, FALSE, NULL)
                                        : NULL;
    return packed ? g_base64_encode((const guchar *)g_mapped_file_get_contents(packed),
                                    g_mapped_file_get_length(packed))
                  : NULL;
}

json_t *kfp_read_artifact(Errand *errand) {
    json_auto_t *run = lookup_subject(errand);
    if (!run || !libarchive_load(&errand->error))
        return NULL;
    json_auto_t *tasks = errand_tasks(errand, run);
    const char *node = json_string_at(errand->parameters, "node");
    const char *name = json_string_at(errand->parameters, "name");
    const char *uri = json_string_at(artifact_of(json_find(tasks, "id", node), name), "uri");
    if (!uri)
        return errand_refuse(errand, WHERRY_ERROR_NOT_FOUND,
                             "the node %.80s has no artifact %.80s; the run's workflow_manifest "
                             "lists those that there are",
                             node, name);
    /* Where there are other users, a path is in a volume and not the server's own. */
    g_autofree char *data =
        *uri == '/' && !errand->call->cluster->for_caller ? pack_as_base64(uri) : NULL;
    if (data)
        return json_pack("{s:s}", "data", data);
    return errand_refuse(errand, WHERRY_ERROR_BAD_REQUEST,
                         "the artifact %.80s is not a small file on the server's machine; fetch it "
                         "with `wherry cp`",
                         name);
}
