#include "cli/stage/s3_tree.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "cli/command.h"
#include "cli/destination.h"

/* One part is in memory at a time. */
enum { LEAST_PART_BYTES = 16 << 20, MOST_PARTS = 10000 };

static bool call(S3 *s3, S3Request request, GError **error) {
    json_auto_t *reply = s3_call(s3, request, error);
    return reply != NULL;
}

/* The keys below `place`, without its own part. An empty folder's key ends in a slash. */
static json_t *list_below(S3 *s3, const char *place, bool wants_all, GError **error) {
    g_autofree char *folder = g_build_path("/", place, "/", NULL);
    g_autofree char *bucket = g_strndup(folder, strcspn(folder, "/"));
    const char *prefix = folder + strlen(bucket) + 1;
    json_auto_t *names = json_array();
    json_auto_t *page = NULL;
    const char *next = NULL;
    do {
        const char *query[] = {"continuation-token",     next,     "list-type", "2", "max-keys",
                               wants_all ? "1000" : "1", "prefix", prefix,      NULL};
        json_t *reply = s3_call(s3, (S3Request){"GET", bucket, next ? query : query + 2}, error);
        if (!reply)
            return NULL;
        json_decref(page);
        page = reply;
        EACH_ITEM(key, json_at(page, "Key")) {
            if (g_str_has_prefix(json_string_value(key), prefix))
                json_array_append_new(names, json_string(json_string_value(key) + strlen(prefix)));
        }
        next = s3_reply_text(page, "NextContinuationToken");
    } while (wants_all && next && *next);
    return json_incref(names);
}

static bool may_be_object(const char *place) {
    return strchr(place, '/') && !g_str_has_suffix(place, "/");
}

static bool fetch_below(S3 *s3, const char *place, const char *path, const char *name,
                        GError **error) {
    if (!path_stays_inside(name))
        return error_set(error, WHERRY_ERROR_INVALID,
                         "the key %s leads outside its folder; rename it in S3", name);
    g_autofree char *source = g_build_path("/", place, name, NULL);
    g_autofree char *target = g_build_filename(path, name, NULL);
    if (*name && !g_str_has_suffix(name, "/"))
        return s3_save(s3, source, target, error);
    return g_mkdir_with_parents(target, 0777) == 0 ||
           error_set_errno(error, "cannot make %s", target);
}

bool s3_tree_fetch(S3 *s3, const char *place, const char *path, GError **error) {
    /* Some servers answer for a folder as if it were an empty object, so the list comes first; but
     * the right to read an object does not include it. */
    g_autoptr(GError) failure = NULL;
    json_auto_t *names = list_below(s3, place, true, &failure);
    if (!json_array_size(names) && may_be_object(place) &&
        (names || error_is(failure, WHERRY_ERROR_FORBIDDEN)))
        return s3_save(s3, place, path, error);
    if (!names) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    EACH_ITEM(name, names) {
        if (!fetch_below(s3, place, path, json_string_value(name), error))
            return false;
    }
    return json_array_size(names) || error_set(error, WHERRY_ERROR_NOT_FOUND, S3_HAS_NOTHING);
}

bool s3_tree_exists(S3 *s3, const char *place, GError **error) {
    json_auto_t *names = list_below(s3, place, false, error);
    return json_array_size(names) ||
           (names && may_be_object(place) && call(s3, (S3Request){"HEAD", place}, NULL));
}

bool s3_tree_remove(S3 *s3, const char *place, GError **error) {
    json_auto_t *names = list_below(s3, place, true, error);
    /* Backwards, since some servers keep a folder's key until it is empty. */
    for (size_t left = json_array_size(names); left > 0; left--) {
        g_autofree char *key =
            g_strconcat(place, "/", json_string_value(json_array_get(names, left - 1)), NULL);
        /* In a URL, a ".." would name an object outside the folder. */
        if (path_stays_inside(key) && !call(s3, (S3Request){"DELETE", key}, error))
            return false;
    }
    return names != NULL;
}

typedef struct {
    S3 *s3;
    const char *path, *place;
    int fd;
    gint64 size, part_bytes;
} Upload;

static json_t *send_part(const Upload *upload, gint64 start, const char *const *query,
                         GError **error) {
    size_t length = (size_t)MIN(upload->part_bytes, upload->size - start);
    char *bytes = g_malloc(length + 1);
    g_autoptr(GBytes) body = g_bytes_new_take(bytes, length);
    if (pread(upload->fd, bytes, length, start) == (ssize_t)length)
        return s3_call(upload->s3, (S3Request){"PUT", upload->place, query, body}, error);
    error_set_errno(error, "cannot read %s", upload->path);
    return NULL;
}

static bool send_parts(const Upload *upload, const char *id, GError **error) {
    g_autoptr(GString) list = g_string_new("<CompleteMultipartUpload>");
    for (gint64 part = 0; part * upload->part_bytes < upload->size; part++) {
        g_autofree char *number = g_strdup_printf("%" G_GINT64_FORMAT, part + 1);
        json_auto_t *reply = send_part(upload, part * upload->part_bytes,
                                       CHOICES("partNumber", number, "uploadId", id), error);
        if (!reply)
            return false;
        g_autofree char *entry =
            g_markup_printf_escaped("<Part><PartNumber>%s</PartNumber><ETag>%s</ETag></Part>",
                                    number, json_string_or(reply, "etag", ""));
        g_string_append(list, entry);
    }
    g_string_append(list, "</CompleteMultipartUpload>");
    g_autoptr(GBytes) body = g_bytes_new(list->str, list->len);
    return call(upload->s3, (S3Request){"POST", upload->place, CHOICES("uploadId", id), body},
                error);
}

static bool store_file(S3 *s3, const char *path, const char *place, GError **error) {
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat facts;
    if (fd < 0 || fstat(fd, &facts) < 0)
        return error_set_errno(error, "cannot read %s", path);
    Upload upload = {s3, path,          place,
                     fd, facts.st_size, MAX(LEAST_PART_BYTES, facts.st_size / MOST_PARTS + 1)};
    bool is_small = upload.size <= upload.part_bytes;
    json_auto_t *reply =
        is_small ? send_part(&upload, 0, NULL, error)
                 : s3_call(s3, (S3Request){"POST", place, CHOICES("uploads", "")}, error);
    if (!reply || is_small)
        return reply != NULL;
    const char *id = s3_reply_text(reply, "UploadId");
    if (!id)
        return error_set(error, WHERRY_ERROR_INVALID,
                         "S3 did not begin an upload in parts; check the endpoint");
    if (send_parts(&upload, id, error))
        return true;
    call(s3, (S3Request){"DELETE", place, CHOICES("uploadId", id)}, NULL);
    return false;
}

bool s3_tree_store(S3 *s3, const char *path, const char *place, GError **error) {
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return store_file(s3, path, place, error);
    if (g_file_test(path, G_FILE_TEST_IS_SYMLINK) || !g_file_test(path, G_FILE_TEST_IS_DIR))
        return true;
    g_autoptr(GDir) folder = g_dir_open(path, 0, error);
    bool is_stored = folder != NULL, is_empty = true;
    for (const char *name; is_stored && (name = g_dir_read_name(folder)); is_empty = false) {
        g_autofree char *source = g_build_filename(path, name, NULL);
        g_autofree char *target = g_strconcat(place, "/", name, NULL);
        is_stored = s3_tree_store(s3, source, target, error);
    }
    g_autofree char *marker = g_strconcat(place, "/", NULL);
    g_autoptr(GBytes) nothing = g_bytes_new("", 0);
    return is_stored && (!is_empty || call(s3, (S3Request){"PUT", marker, NULL, nothing}, error));
}
