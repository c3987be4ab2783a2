/* Carries out every unfinished run. */
#pragma once
#include "cluster/cluster.h"
#include "store/database.h"

typedef struct RunController RunController;

/* It lasts as long as the process. */
RunController *run_controller_new(Cluster *cluster, Database *database);
