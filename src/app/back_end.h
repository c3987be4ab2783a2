/* Chooses the back end. The home remembers the choice, so that a server that a command starts by
 * itself goes on where the last one was. This is the only code that names a back end. */
#pragma once
#include "cli/cli.h"
#include "cluster/cluster.h"
#include "store/database.h"

Cluster *back_end_start(const ServeOptions *options, Database *database, const json_t *config,
                        GError **error);
