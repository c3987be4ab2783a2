#include "base/home.h"

#include <fcntl.h>

const char *home_folder(void) {
    static char *folder;
    if (!folder) {
        const char *chosen = g_getenv("WHERRY_HOME");
        folder = chosen && *chosen ? g_canonicalize_filename(chosen, NULL)
                                   : g_build_filename(g_get_user_data_dir(), "wherry", NULL);
    }
    return folder;
}

char *home_path(const char *first, ...) {
    va_list parts;
    va_start(parts, first);
    g_autofree char *relative = g_build_filename_valist(first, &parts);
    va_end(parts);
    return g_build_filename(home_folder(), relative, NULL);
}

char *home_socket_path(void) {
    static int folder = -1;
    if (folder < 0)
        folder = open(home_folder(), O_PATH | O_DIRECTORY | O_CLOEXEC);
    return folder < 0 ? NULL : g_strdup_printf("/proc/self/fd/%d/" HOME_SOCKET, folder);
}
