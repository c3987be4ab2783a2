/* Collects what a step has left. It follows none of the step's links, opens only plain files, and
 * can be repeated after it was cut short anywhere. */
#pragma once
#include "base/json.h"

/* Both give what Cluster's read_results does. The first returns NULL without an error where that
 * would take long; the second then does it, on any thread. */
json_t *results_read_if_quick(const json_t *pod, GError **error);
json_t *results_read(const json_t *pod, GError **error);
