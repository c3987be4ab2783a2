#include "control/pipeline/package_store.h"

#include <unistd.h>

#include "base/files.h"
#include "model/object.h"

enum { PACKAGE_FORMAT = 1 };

char *package_encode(const json_t *package) {
    json_auto_t *stored = json_pack("{s:i, s:O}", "format", PACKAGE_FORMAT, "package", package);
    return json_compact(stored);
}

char *package_save(const char *namespace, const json_t *package, GError **error) {
    g_autofree char *text = package_encode(package);
    g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    Blob blob = {namespace, name};
    if (!blob_check(blob, error))
        return NULL;
    if (blob_renew(blob))
        return g_steal_pointer(&name);
    g_autofree char *path = NULL;
    AUTO_FD int draft = blob_draft(blob, &path, error);
    if (draft < 0)
        return NULL;
    if ((fd_write_all(draft, text, strlen(text)) ||
         error_set_errno(error, "cannot store the pipeline")) &&
        blob_keep(blob, draft, path, error))
        return g_steal_pointer(&name);
    unlink(path);
    return NULL;
}

/* Jansson reads a descriptor a byte at a time. */
static json_t *read_json(int fd) {
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(fd, FALSE, NULL);
    return file && g_mapped_file_get_length(file)
               ? json_loadb(g_mapped_file_get_contents(file), g_mapped_file_get_length(file), 0,
                            NULL)
               : NULL;
}

json_t *package_load(const json_t *holder, GError **error) {
    Blob blob = {object_namespace(holder), json_string_or(holder, "spec.package", "")};
    g_autoptr(GError) failure = NULL;
    AUTO_FD int fd = blob_check(blob, NULL) ? blob_open(blob, &failure) : -1;
    if (failure && !error_is(failure, WHERRY_ERROR_NOT_FOUND)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return NULL;
    }
    json_auto_t *stored = fd >= 0 ? read_json(fd) : NULL;
    if (json_integer_or(stored, "format", 0) == PACKAGE_FORMAT && json_at(stored, "package"))
        return json_incref(json_at(stored, "package"));
    error_set(error, WHERRY_ERROR_INVALID,
              "this server holds no pipeline %.64s in the namespace %s; send the file with `wherry "
              "pipeline run` or kfp's client",
              blob.name, blob.namespace);
    return NULL;
}

Pipeline *pipeline_load(const json_t *holder, GError **error) {
    json_auto_t *package = package_load(holder, error);
    return package ? pipeline_read(package, error) : NULL;
}

bool blob_may_be_package(Blob blob) {
    if (!blob_check(blob, NULL) || blob_is_parcel(blob))
        return false;
    AUTO_FD int fd = blob_open(blob, NULL);
    char first = 0;
    return fd < 0 || read(fd, &first, 1) < 0 || first == '{';
}
