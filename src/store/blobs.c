#include "store/blobs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/home.h"
#include "base/json.h"
#include "base/text.h"

#define FOLDER "blobs", "1"
#define RESULTS_PREFIX PARCEL_PREFIX "step-"

/* Results go with their pod, so a sweep finds only those of one that went while the server was
 * away. Others may have waited through a long outage. */
#define RESULTS_GRACE (SECOND * 7 * 24 * 3600)

static char *path_of(Blob blob) {
    return home_path(FOLDER, blob.namespace, blob.name, NULL);
}

static bool matches(const char *pattern, const char *text) {
    return g_regex_match_simple(pattern, text, G_REGEX_DOLLAR_ENDONLY | G_REGEX_RAW, 0);
}

bool blob_check(Blob blob, GError **error) {
    if (!matches("^[a-z0-9][a-z0-9-]{0,62}$", blob.namespace))
        return error_set(
            error, WHERRY_ERROR_BAD_REQUEST,
            "\"%.80s\" is not a namespace's name; use lower-case letters, digits and -",
            blob.namespace);
    return matches("^([0-9a-f]{64}|" PARCEL_PREFIX "[a-z0-9-]{8,56})$", blob.name) ||
           error_set(error, WHERRY_ERROR_BAD_REQUEST,
                     "\"%.80s\" is not a blob's name; use its SHA-256, in lower-case hexadecimal",
                     blob.name);
}

bool blob_is_parcel(Blob blob) {
    return g_str_has_prefix(blob.name, PARCEL_PREFIX);
}

char *results_blob_name(const char *pod_uid) {
    return g_strconcat(RESULTS_PREFIX, pod_uid, NULL);
}

char *blob_digest(int fd, GError **error) {
    enum { CHUNK = 256 * 1024 };
    g_autofree guchar *chunk = g_malloc(CHUNK);
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    ssize_t length;
    for (off_t at = 0; (length = pread(fd, chunk, CHUNK, at)) > 0; at += length)
        g_checksum_update(sum, chunk, length);
    if (length == 0)
        return g_strdup(g_checksum_get_string(sum));
    error_set_errno(error, "cannot read the archive");
    return NULL;
}

int blob_open(Blob blob, GError **error) {
    g_autofree char *path = path_of(blob);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT)
        error_set(error, WHERRY_ERROR_NOT_FOUND,
                  "the server no longer has the archive %.19s; run the command again", blob.name);
    else if (fd < 0)
        error_set_errno(error, "cannot read %s", path);
    return fd;
}

bool blob_renew(Blob blob) {
    g_autofree char *path = path_of(blob);
    return utimensat(AT_FDCWD, path, NULL, 0) == 0;
}

int blob_draft(Blob blob, char **path, GError **error) {
    g_autofree char *folder = home_path(FOLDER, blob.namespace, NULL);
    if (!folder_make(folder, error))
        return -1;
    g_autofree char *draft = g_build_filename(folder, "draft-XXXXXX", NULL);
    int fd = g_mkstemp_full(draft, O_RDWR | O_CLOEXEC, 0600);
    if (fd < 0)
        error_set_errno(error, "cannot write in %s", folder);
    else
        *path = g_steal_pointer(&draft);
    return fd;
}

bool blob_keep(Blob blob, int draft, const char *path, GError **error) {
    g_autofree char *digest =
        blob_is_parcel(blob) ? g_strdup(blob.name) : blob_digest(draft, error);
    if (!digest)
        return false;
    if (!text_is(digest, blob.name))
        return error_set(error, WHERRY_ERROR_BAD_REQUEST,
                         "the bytes that arrived have the SHA-256 %s; send them under that name",
                         digest);
    g_autofree char *kept = path_of(blob);
    g_autofree char *parent = g_path_get_dirname(kept);
    return (fsync(draft) == 0 && rename(path, kept) == 0 && folder_sync(parent)) ||
           error_set_errno(error, "cannot write %s", kept);
}

void blob_remove(Blob blob) {
    g_autofree char *path = path_of(blob);
    unlink(path);
}

static bool is_past_grace(Blob blob) {
    g_autofree char *path = path_of(blob);
    struct stat facts;
    Micros grace = g_str_has_prefix(blob.name, RESULTS_PREFIX) ? RESULTS_GRACE : BLOB_GRACE;
    return stat(path, &facts) == 0 && facts.st_mtime * SECOND + grace < g_get_real_time();
}

json_t *blobs_past_grace(bool *are_any_younger) {
    json_t *found = json_object();
    *are_any_younger = false;
    g_autofree char *root = home_path(FOLDER, NULL);
    g_autoptr(GDir) namespaces = g_dir_open(root, 0, NULL);
    for (Blob blob; namespaces && (blob.namespace = g_dir_read_name(namespaces));) {
        g_autofree char *folder = g_build_filename(root, blob.namespace, NULL);
        g_autoptr(GDir) files = g_dir_open(folder, 0, NULL);
        json_auto_t *names = json_object();
        while (files && (blob.name = g_dir_read_name(files))) {
            if (is_past_grace(blob))
                json_object_set_new(names, blob.name, json_true());
            else
                *are_any_younger = true;
        }
        if (json_object_size(names))
            json_object_set(found, blob.namespace, names);
    }
    return found;
}

void blob_collect(Blob blob) {
    if (is_past_grace(blob))
        blob_remove(blob);
}
