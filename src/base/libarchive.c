#include "base/libarchive.h"

Libarchive libarchive;

bool libarchive_load(GError **error) {
    static const char *const NAMES[] = {ARCHIVE_FUNCTIONS(LAZY_NAME) NULL};
    static GMutex loading;
    static bool is_loaded;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&loading);
    is_loaded = is_loaded || lazy_load(LIBARCHIVE_SONAME, NAMES, &libarchive, error);
    return is_loaded;
}
