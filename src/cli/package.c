#include "base/python_package.h"
#include "cli/command.h"
#include "cli/output.h"

static bool run_package(Invocation *invocation, GError **error) {
    g_autofree char *folder = python_package_folder(error);
    if (folder)
        puts(folder);
    return folder != NULL;
}

const Command PACKAGE_COMMAND = {
    .name = "package",
    .summary = "Print the folder of the Python package that has the elasticdl command",
    .usage = "package",
    .details = "Workers have it already. For your own use, `pip install \"$(wherry package)\"`.",
    .examples = "package",
    .run = run_package,
};
