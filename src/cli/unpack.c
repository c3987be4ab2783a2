#include "cli/unpack.h"

#include <string.h>

#include "base/error.h"
#include "base/files.h"
#include "base/libarchive.h"
#include "base/text.h"

enum { CHUNK = 256 * 1024 };

struct Unpacker {
    struct archive *archive;
    struct archive_entry *entry; /* NULL past the last */
    GInputStream *body;
    GError *body_failure;
    Tally *tally;
    gint64 most_bytes;
    char received[CHUNK];
    char unpacked[CHUNK];
};

static la_ssize_t read_body(struct archive *archive, void *data, const void **bytes) {
    Unpacker *unpacker = data;
    *bytes = unpacker->received;
    g_clear_error(&unpacker->body_failure);
    return g_input_stream_read(unpacker->body, unpacker->received, CHUNK, NULL,
                               &unpacker->body_failure);
}

static bool fail_to_read(const Unpacker *unpacker, GError **error) {
    if (unpacker->body_failure)
        return error_set(error, WHERRY_ERROR_UNAVAILABLE,
                         "the archive did not arrive whole: %s; try again",
                         unpacker->body_failure->message);
    const char *reason = libarchive.archive_error_string(unpacker->archive);
    return error_set(error, WHERRY_ERROR_INVALID, "the archive is damaged: %s; try again",
                     reason ? reason : "it is empty");
}

static bool advance(Unpacker *unpacker, GError **error) {
    int result = libarchive.archive_read_next_header(unpacker->archive, &unpacker->entry);
    if (result == ARCHIVE_EOF)
        unpacker->entry = NULL;
    return result >= ARCHIVE_WARN || fail_to_read(unpacker, error);
}

Unpacker *unpacker_open(GInputStream *body, gint64 most_bytes, Tally *tally, GError **error) {
    if (!libarchive_load(error))
        return NULL;
    g_autoptr(Unpacker) unpacker = g_new0(Unpacker, 1);
    unpacker->body = body;
    unpacker->tally = tally;
    unpacker->most_bytes = most_bytes;
    unpacker->archive = libarchive.archive_read_new();
    libarchive.archive_read_support_format_tar(unpacker->archive);
    libarchive.archive_read_support_filter_gzip(unpacker->archive);
    bool is_open = libarchive.archive_read_open(unpacker->archive, unpacker, NULL, read_body,
                                                NULL) == ARCHIVE_OK;
    if (is_open && !advance(unpacker, error))
        return NULL;
    if (unpacker->entry)
        return g_steal_pointer(&unpacker);
    fail_to_read(unpacker, error);
    return NULL;
}

void unpacker_free(Unpacker *unpacker) {
    libarchive.archive_read_free(unpacker->archive);
    g_clear_error(&unpacker->body_failure);
    g_free(unpacker);
}

bool unpacker_holds_folder(const Unpacker *unpacker) {
    return libarchive.archive_entry_filetype(unpacker->entry) == AE_IFDIR;
}

static bool fill(int fd, const char *name, void *data, GError **error) {
    Unpacker *unpacker = data;
    la_ssize_t length;
    while ((length = libarchive.archive_read_data(unpacker->archive, unpacker->unpacked, CHUNK)) >
           0) {
        if (!fd_write_all(fd, unpacker->unpacked, (size_t)length))
            return error_set_errno(error, "cannot write %s", name);
        unpacker->tally->bytes += length;
        if (unpacker->tally->bytes > unpacker->most_bytes)
            return error_set(
                error, WHERRY_ERROR_TOO_LARGE,
                "the archive unpacks to more than limits.copyBytes; copy a part at a time");
    }
    unpacker->tally->files++;
    return length == 0 || fail_to_read(unpacker, error);
}

bool unpacker_pour(Unpacker *unpacker, int fd, GError **error) {
    return fill(fd, "the output", unpacker, error);
}

static bool save_entry(Unpacker *unpacker, int root, const char *top, GError **error) {
    struct archive_entry *entry = unpacker->entry;
    const char *path = libarchive.archive_entry_pathname(entry);
    const char *target = libarchive.archive_entry_symlink(entry);
    mode_t type = libarchive.archive_entry_filetype(entry);
    g_auto(GStrv) steps = g_strsplit(path ? path : "", "/", -1);
    if (!path || !text_is(steps[0], ARCHIVE_TOP) || !path_stays_inside(path))
        return error_set(error, WHERRY_ERROR_FORBIDDEN,
                         "the archive holds \"%.200s\", which is outside its folder",
                         path ? path : "");
    if ((type != AE_IFDIR && type != AE_IFREG && !(type == AE_IFLNK && target)) ||
        libarchive.archive_entry_hardlink(entry))
        return error_set(error, WHERRY_ERROR_FORBIDDEN,
                         "the archive holds \"%.200s\", which is no file, folder or link", path);
    g_free(steps[0]);
    steps[0] = g_strdup(top ? top : ".");
    guint count = g_strv_length(steps);
    AUTO_FD int folder =
        destination_open_below(root, steps, type == AE_IFDIR ? count : count - 1, error);
    if (folder < 0 || type == AE_IFDIR)
        return folder >= 0;
    if (type == AE_IFLNK)
        return destination_save_link(folder, steps[count - 1], target, error);
    return destination_save_file(folder, steps[count - 1], libarchive.archive_entry_perm(entry),
                                 fill, unpacker, error);
}

bool unpacker_save(Unpacker *unpacker, int folder, const char *name, GError **error) {
    while (unpacker->entry) {
        if (!save_entry(unpacker, folder, name, error) || !advance(unpacker, error))
            return false;
    }
    return true;
}
