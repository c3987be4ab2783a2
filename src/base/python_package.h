/* The Python packages that are built into the program: wherry, and those of ElasticDL's names. */
#pragma once
#include <glib.h>
#include <stdbool.h>

/* A folder for PYTHONPATH, in the home. It is named after its content, so an upgrade leaves running
 * jobs theirs, and it appears whole or not at all. */
char *python_package_folder(GError **error);

/* Writes them into `folder`, which is made if it is missing. The umask sets who may read them. */
bool python_package_write(const char *folder, GError **error);
