#include "cluster/local/places.h"

#include "base/files.h"
#include "base/home.h"
#include "base/text.h"

char *pod_path(const json_t *pod, const char *inside) {
    return home_path("pods", object_uid(pod), inside, NULL);
}

char *attempt_path(AttemptRef attempt, const char *extension) {
    g_autofree char *name =
        g_strdup_printf("%s.%" G_GINT64_FORMAT ".%s", attempt.container, attempt.number, extension);
    return pod_path(attempt.pod, name);
}

char *builtin_file(const char *name, const char *text, GError **error) {
    g_autofree char *folder = home_path("builtin", NULL);
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *present = NULL;
    g_file_get_contents(path, &present, NULL, NULL);
    return text_is(present, text) ||
                   (folder_make(folder, error) && file_write_private(path, text, -1, error))
               ? g_steal_pointer(&path)
               : NULL;
}
