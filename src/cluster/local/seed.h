/* The objects that every installation has. */
#pragma once
#include "cluster/local/machine.h"
#include "store/objects.h"

/* Makes those that are missing, and brings the Node up to date. */
bool seed_objects(Objects *objects, const Machine *machine, GError **error);
