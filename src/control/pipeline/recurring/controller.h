/* Creates the runs of recurring runs when they are due. See plan.h. */
#pragma once
#include "cluster/cluster.h"

typedef struct RecurringController RecurringController;

/* It lasts as long as the process does. */
RecurringController *recurring_controller_new(Cluster *cluster, GError **error);
