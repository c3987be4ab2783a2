/* The back end that is a real Kubernetes cluster. It lasts as long as the server. */
#pragma once
#include "cluster/cluster.h"

/* A NULL `kubeconfig` means the pod's service account. `settings` is `cluster` of config.yaml.
 * Fails only if the credentials cannot be read: an API server that is away is tried again. */
Cluster *kube_cluster_new(const char *kubeconfig, const char *context, const json_t *settings,
                          GError **error);
