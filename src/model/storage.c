#include "model/storage.h"

#include <string.h>

#include "base/home.h"
#include "base/text.h"
#include "model/object.h"

char *output_folder(const char *namespace, const char *output_name) {
    return home_path("outputs", namespace, output_name, NULL);
}

char *claim_folder(const json_t *claim) {
    g_autofree char *name = g_strdup_printf("%.200s-%.8s", object_name(claim), object_uid(claim));
    return home_path("claims", object_namespace(claim), name, NULL);
}

bool path_is_within(const char *path, const char *folder) {
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 &&
           (path[length] == '\0' || path[length] == '/' || text_is(folder, "/"));
}
