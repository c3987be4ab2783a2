/* Requests to S3, signed with AWS's version 4. Calls block, and try again after a fault that may
 * pass. Addresses are path-style, which every implementation takes. */
#pragma once
#include <gio/gio.h>

#include "base/json.h"

#define S3_HAS_NOTHING "S3 has nothing there; check the URI"

typedef struct S3 S3;

/* From the variables that container_give_s3 sets. Without credentials, requests are anonymous. */
S3 *s3_new(void);
void s3_free(S3 *s3);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(S3, s3_free)

typedef struct {
    const char *method;
    const char *place;        /* BUCKET or BUCKET/KEY */
    const char *const *query; /* names and values in turn, sorted by name, then NULL; or NULL */
    GBytes *body;
} S3Request;

/* The text of each XML element of the reply, as {NAME: [text]}, and its ETag header as "etag".
 * A missing key is NOT_FOUND. */
json_t *s3_call(S3 *s3, S3Request request, GError **error);

/* Streams an object into a new file, making its parents. */
bool s3_save(S3 *s3, const char *place, const char *path, GError **error);

/* The first text of that element in a reply, or NULL. */
const char *s3_reply_text(const json_t *reply, const char *element);
