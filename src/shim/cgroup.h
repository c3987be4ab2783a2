/* The cgroups of one container, v1 or v2. */
#pragma once
#include "shim/orders.h"

/* Makes them and sets their limits. Any that cannot be made is set to NULL in `orders`. */
void cgroups_make(Orders *orders);

/* Moves the calling process into them. */
bool cgroups_enter(const Orders *orders);

bool cgroups_ran_out_of_memory(const Orders *orders);
long long cgroups_peak_memory(const Orders *orders);
void cgroups_remove(const Orders *orders);
