/* How a step's pod is laid out on Kubernetes, which the server and Wherry's containers agree on. */
#pragma once
#include "base/json.h"
#include "shim/launcher/protocol.h"

#define ARTIFACTS_MOUNT "/wherry/artifacts"

#define STEP_BUILDER STEP_AREA "/build_environment.py"

/* Only Wherry's containers have these. The token is Kubernetes', and good for nothing else. */
#define POD_FACTS "/wherry/pod"
#define POD_FACT_STAGING "staging"
#define POD_FACT_NAMESPACE "namespace"
#define POD_FACT_UID "uid"
#define POD_FACT_TOKEN "token"
#define POD_TOKEN_AUDIENCE "wherry.dev/results"

#define SERVER_URL_VARIABLE "WHERRY_BLOB_SERVER"
#define SERVER_CERTIFICATE_VARIABLE "WHERRY_BLOB_CERTIFICATE"
#define S3_ENDPOINT_VARIABLE "WHERRY_S3_ENDPOINT"
#define S3_REGION_VARIABLE "WHERRY_S3_REGION"
#define S3_SECRET_VARIABLE "WHERRY_S3_SECRET" /* the name of the Secret, for messages */

/* "BUCKET/KEY", borrowed, or NULL for a URI that is not in S3. */
const char *uri_in_s3(const char *uri);

/* The path inside ARTIFACTS_CLAIM, borrowed, or NULL. */
const char *uri_on_claim(const char *uri);

typedef enum {
    INPUT_IN_PLACE, /* its path is where its URI is found anyway */
    INPUT_MOUNTED,  /* at its path, which works for any user */
    INPUT_COPIED,   /* by the launcher, as it may be missing or its path is relative */
} InputWay;

InputWay input_way(const json_t *input);

/* Where an input that is not in place waits, inside STEP_AREA. */
char *input_sub_path(size_t index);

/* Lets one of Wherry's containers reach S3, with the namespace's own credentials.
 * `settings` are config.yaml's `cluster.artifacts`, or NULL. */
void container_give_s3(json_t *container, const json_t *settings);
