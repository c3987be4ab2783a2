#include "control/pipeline/package.h"

#include <gio/gio.h>

#include "base/document.h"
#include "base/files.h"
#include "base/libarchive.h"
#include "base/limits.h"
#include "base/quantity.h"
#include "base/text.h"

enum { CHUNK = 64 * 1024, LONGEST_NAME = 30 };

/* How likely an archive's entry is to be the pipeline. */
typedef enum { RANK_NONE, RANK_ANY_FILE, RANK_BY_SUFFIX, RANK_BY_NAME } Rank;

typedef struct {
    const char *file_name;
    struct archive *archive;
    gint64 unpacked;
    Rank rank; /* this and the rest are of the best entry so far */
    char *name;
    GString *text;
} Search;

static bool refuse_size(const char *file_name, GError **error) {
    g_autofree char *size = bytes_describe(limits.manifest_bytes);
    return error_set(error, WHERRY_ERROR_TOO_LARGE,
                     "%s unpacks to more than %s; pack the pipeline's file alone, or raise "
                     "limits.manifestBytes in config.yaml",
                     file_name, size);
}

static bool refuse_damage(const char *file_name, const char *reason, GError **error) {
    return error_set(error, WHERRY_ERROR_BAD_REQUEST,
                     "%s is not a whole .zip or .tar.gz: %s; compile the pipeline again", file_name,
                     reason ? reason : "it is damaged");
}

/* libarchive's own filter would unpack layer within layer, and whatever it skips, uncounted. */
static GString *gunzip(const char *file_name, const char *bytes, size_t length, GError **error) {
    g_autoptr(GInputStream) packed =
        g_memory_input_stream_new_from_data(bytes, (gssize)length, NULL);
    g_autoptr(GZlibDecompressor) gzip = g_zlib_decompressor_new(G_ZLIB_COMPRESSOR_FORMAT_GZIP);
    g_autoptr(GInputStream) stream = g_converter_input_stream_new(packed, G_CONVERTER(gzip));
    g_autoptr(GString) text = g_string_new(NULL);
    while ((gint64)text->len <= limits.manifest_bytes) {
        char chunk[CHUNK];
        gssize count = g_input_stream_read(stream, chunk, CHUNK, NULL, NULL);
        if (count == 0)
            return g_steal_pointer(&text);
        if (count < 0) {
            refuse_damage(file_name, NULL, error);
            return NULL;
        }
        g_string_append_len(text, chunk, count);
    }
    refuse_size(file_name, error);
    return NULL;
}

static Rank rank_of(struct archive_entry *entry, const char *path) {
    g_autofree char *name = g_path_get_basename(path);
    if (libarchive.archive_entry_filetype(entry) != AE_IFREG ||
        libarchive.archive_entry_hardlink(entry) || g_str_has_prefix(name, "._"))
        return RANK_NONE;
    if (text_is(name, "pipeline.yaml"))
        return RANK_BY_NAME;
    return g_str_has_suffix(name, ".yaml") || g_str_has_suffix(name, ".yml") ||
                   g_str_has_suffix(name, ".json")
               ? RANK_BY_SUFFIX
               : RANK_ANY_FILE;
}

static bool consider(Search *search, struct archive_entry *entry, GError **error) {
    const char *given = libarchive.archive_entry_pathname(entry);
    g_autofree char *path = g_utf8_make_valid(given ? given : "pipeline", -1);
    if (!path_stays_inside(path))
        return error_set(error, WHERRY_ERROR_BAD_REQUEST,
                         "%s holds \"%.200s\", which is outside its folder; pack the pipeline's "
                         "file alone",
                         search->file_name, path);
    Rank rank = rank_of(entry, path);
    if (rank <= search->rank)
        return true;
    search->rank = rank;
    g_free(search->name);
    search->name = g_strdup_printf("%s/%.200s", search->file_name, path);
    g_string_truncate(search->text, 0);
    char chunk[CHUNK];
    la_ssize_t count;
    while ((count = libarchive.archive_read_data(search->archive, chunk, CHUNK)) > 0) {
        search->unpacked += count;
        if (search->unpacked > limits.manifest_bytes)
            return refuse_size(search->file_name, error);
        g_string_append_len(search->text, chunk, count);
    }
    return count == 0 || refuse_damage(search->file_name,
                                       libarchive.archive_error_string(search->archive), error);
}

static bool find_pipeline(Search *search, const char *bytes, size_t length, GError **error) {
    int result = libarchive.archive_read_open_memory(search->archive, bytes, length);
    while (result >= ARCHIVE_WARN) {
        struct archive_entry *entry;
        result = libarchive.archive_read_next_header(search->archive, &entry);
        if (result == ARCHIVE_EOF)
            return search->name ||
                   error_set(error, WHERRY_ERROR_BAD_REQUEST,
                             "%s holds no file, and links are not followed; pack pipeline.yaml",
                             search->file_name);
        if (result >= ARCHIVE_WARN && !consider(search, entry, error))
            return false;
    }
    return refuse_damage(search->file_name, libarchive.archive_error_string(search->archive),
                         error);
}

static json_t *parse_text(const char *file_name, const char *bytes, size_t length, GError **error) {
    json_auto_t *all = compiled_parse(file_name, bytes, length, error);
    if (!all)
        return NULL;
    json_auto_t *documents = json_array();
    EACH_ITEM(document, all) {
        if (!json_is_null(document))
            json_array_append(documents, document);
    }
    json_t *first = json_array_get(documents, 0), *second = json_array_get(documents, 1);
    if (!json_is_object(first) || json_array_size(documents) > 2 ||
        (second && (json_at(first, "kind") || !json_is_object(second)))) {
        error_set(error, WHERRY_ERROR_BAD_REQUEST,
                  "%s does not hold one compiled pipeline; use the file that kfp's compiler writes",
                  file_name);
        return NULL;
    }
    json_auto_t *value =
        second ? json_pack("{s:O, s:O}", "pipeline_spec", first, "platform_spec", second)
               : json_incref(first);
    return package_from_json(value, error);
}

static json_t *parse_archive(const char *file_name, const char *bytes, size_t length, bool is_zip,
                             GError **error) {
    if (!libarchive_load(error))
        return NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    Search search = {file_name, libarchive.archive_read_new(), .text = text};
    if (is_zip)
        libarchive.archive_read_support_format_zip_seekable(search.archive);
    else
        libarchive.archive_read_support_format_tar(search.archive);
    bool is_found = find_pipeline(&search, bytes, length, error);
    libarchive.archive_read_free(search.archive);
    g_autofree char *name = search.name;
    return is_found ? parse_text(name, text->str, text->len, error) : NULL;
}

json_t *package_parse(const char *file_name, const char *bytes, size_t length, GError **error) {
    if (length >= 4 && (memcmp(bytes, "PK\3\4", 4) == 0 || memcmp(bytes, "PK\5\6", 4) == 0))
        return parse_archive(file_name, bytes, length, true, error);
    if (length < 2 || memcmp(bytes, "\x1F\x8B", 2) != 0)
        return parse_text(file_name, bytes, length, error);
    g_autoptr(GString) tar = gunzip(file_name, bytes, length, error);
    return tar ? parse_archive(file_name, tar->str, tar->len, false, error) : NULL;
}

json_t *package_from_json(json_t *value, GError **error) {
    gint64 bytes = 0;
    if (json_measure(value, &bytes) > limits.object_depth) {
        error_set(error, WHERRY_ERROR_TOO_LARGE,
                  "the pipeline nests more than %" G_GINT64_FORMAT
                  " levels deep; flatten it, or raise limits.objectDepth in config.yaml",
                  limits.object_depth);
        return NULL;
    }
    if (json_at(value, "kind"))
        return json_incref(value);
    json_t *wrapped = json_at(value, "pipeline_spec"), *platform = json_at(value, "platform_spec");
    json_t *spec = wrapped ? wrapped : value;
    if (json_is_object(spec) && (!platform || json_is_object(platform)))
        return json_pack("{s:O, s:O*}", "pipeline_spec", spec, "platform_spec",
                         json_object_size(platform) ? platform : NULL);
    error_set(error, WHERRY_ERROR_BAD_REQUEST,
              "the pipeline is not an object; send what kfp's compiler writes");
    return NULL;
}

char *pipeline_object_name(const char *display_name) {
    g_autofree char *valid = g_utf8_make_valid(display_name ? display_name : "", -1);
    g_autofree char *ascii = g_str_to_ascii(valid, "C");
    GString *name = g_string_new(NULL);
    for (const char *next = ascii; *next && name->len < LONGEST_NAME; next++) {
        if (name->len ? g_ascii_isalnum(*next) : g_ascii_isalpha(*next))
            g_string_append_c(name, g_ascii_tolower(*next));
        else if (name->len && name->str[name->len - 1] != '-')
            g_string_append_c(name, '-');
    }
    if (name->len && name->str[name->len - 1] == '-')
        g_string_truncate(name, name->len - 1);
    if (!name->len)
        g_string_append(name, "unnamed");
    return g_string_free(name, FALSE);
}

char *pipeline_unique_name(const char *display_name, const char *parent_uid) {
    g_autofree char *stem = pipeline_object_name(display_name);
    if (!parent_uid && text_is(stem, display_name))
        return g_steal_pointer(&stem);
    g_autofree char *scoped = g_strconcat(parent_uid ? parent_uid : "", "/", display_name, NULL);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, scoped, -1);
    return g_strdup_printf("%s-%.10s", stem, hash);
}
