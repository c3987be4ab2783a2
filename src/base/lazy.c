#include "base/lazy.h"

#include <dlfcn.h>

#include "base/error.h"

bool lazy_load(const char *soname, const char *const *names, void *table, GError **error) {
    void *library = dlopen(soname, RTLD_LAZY);
    void **slot = table;
    while (library && *names && (*slot++ = dlsym(library, *names)))
        names++;
    return !*names || error_set(error, WHERRY_ERROR_INTERNAL, "%s; install the package that has %s",
                                dlerror(), soname);
}
