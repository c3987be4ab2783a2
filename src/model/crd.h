/* The CustomResourceDefinitions that let a Kubernetes cluster store Wherry's kinds. */
#pragma once
#include <jansson.h>
#include <stdbool.h>

/* An array, with one for each custom kind that a cluster stores: the interactive ones, or the rest.
 * Those are installed apart, since a cluster may have Kubeflow's own beside Wherry's jobs. */
json_t *crds_build(bool interactive);
