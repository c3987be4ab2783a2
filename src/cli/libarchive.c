#include "cli/libarchive.h"

Libarchive libarchive;

bool libarchive_load(GError **error) {
    return lazy_load(LIBARCHIVE_SONAME, (const char *const[]){ARCHIVE_FUNCTIONS(LAZY_NAME) NULL},
                     &libarchive, error);
}
