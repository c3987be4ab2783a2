/* How to reach a Kubernetes API server, from a kubeconfig or from inside a pod.
 * Safe to call from any thread. */
#pragma once
#include "base/clock.h"

#define ACCOUNT_FOLDER "/var/run/secrets/kubernetes.io/serviceaccount"

typedef struct {
    char *path; /* NULL inside a pod */
    char *context;
    char *server;
    char *namespace;
    char *authority; /* PEM; NULL trusts the system's */
    json_t *cluster; /* the file's entries */
    json_t *user;
} Kubeconfig;

/* A NULL `path` means the first file of $KUBECONFIG that exists, or else ~/.kube/config; a NULL
 * `context`, the current one. */
Kubeconfig *kubeconfig_load(const char *path, const char *context, GError **error);

bool kubeconfig_is_in_pod(void);
Kubeconfig *kubeconfig_of_pod(GError **error);

void kubeconfig_free(Kubeconfig *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Kubeconfig, kubeconfig_free)

typedef struct {
    char *token;       /* or NULL */
    char *certificate; /* PEM, followed by its key; or NULL */
    Micros expires;    /* when to ask again, or 0 */
} Credential;

/* Reads the files that it names afresh, and runs its exec plug-in, so it may take a while. */
bool kubeconfig_credential(const Kubeconfig *config, Credential *credential, GError **error);

void credential_clear(Credential *credential);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Credential, credential_clear)
