/* What is left of an attempt whose shim was killed. */
#pragma once
#include "base/json.h"

/* Every process of an attempt has this variable, set to the attempt's id. */
#define ATTEMPT_VARIABLE "WHERRY_CONTAINER_ID"

/* Kills what it finds, and removes the attempt's cgroups once they are empty. Returns false if
 * nothing was left. `just_died` vouches that the shim's process id has not been used again. */
bool strays_kill(const json_t *claim, const char *attempt_id, bool just_died);
