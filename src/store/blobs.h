/* Archives on their way to or from pods, kept in the home and apart by namespace.
 * A blob is named by the SHA-256 of its bytes, or is a parcel, which one copy uses and removes.
 * Any thread may call. docs/formats.md describes the folder. */
#pragma once
#include "base/clock.h"

#define PARCEL_PREFIX "parcel-"

/* How a token for one blob starts. In the second kind, a token of Kubernetes follows. */
#define BLOB_TOKEN_PREFIX "wherry-blob-"
#define POD_TOKEN_PREFIX BLOB_TOKEN_PREFIX "pod-"

/* Nothing is collected this soon after it was written or asked for: its job may not exist yet. */
#define BLOB_GRACE (SECOND * 30 * 60)

typedef struct {
    const char *namespace;
    const char *name;
} Blob;

/* Call before the rest, since both parts become a path. */
bool blob_check(Blob blob, GError **error);
bool blob_is_parcel(Blob blob);

/* The parcel that holds a step's results for as long as its pod exists. */
char *results_blob_name(const char *pod_uid);

/* The name that a file's contents give it. */
char *blob_digest(int fd, GError **error);

/* A descriptor for reading, or -1 with NOT_FOUND. */
int blob_open(Blob blob, GError **error);

/* Starts its grace period again. False if there is no such blob. */
bool blob_renew(Blob blob);

/* An empty file to write a blob in. The caller unlinks `path` unless blob_keep took it. */
int blob_draft(Blob blob, char **path, GError **error);

/* Makes a draft the blob, durably. Refuses bytes that do not match the name. Slow. */
bool blob_keep(Blob blob, int draft, const char *path, GError **error);

void blob_remove(Blob blob);

/* {NAMESPACE: {NAME: true}} of all whose grace is over, drafts included. */
json_t *blobs_past_grace(bool *are_any_younger);

/* Does nothing if it has been renewed meanwhile. */
void blob_collect(Blob blob);
