#include "model/storage.h"

#include "base/home.h"
#include "model/object.h"

char *output_folder(const char *namespace, const char *output_name) {
    return home_path("outputs", namespace, output_name, NULL);
}

char *claim_folder(const json_t *claim) {
    g_autofree char *name = g_strdup_printf("%.200s-%.8s", object_name(claim), object_uid(claim));
    return home_path("claims", object_namespace(claim), name, NULL);
}
