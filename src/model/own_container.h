/* Containers that Wherry adds to pods on Kubernetes. */
#pragma once
#include "base/json.h"

/* Runs `wherry` with `words`, a list that ends in NULL, and meets the `restricted` standard. */
json_t *own_container_new(const char *name, const char *image, const char *const *words);

/* A quota refuses a container that asks for nothing. The first gives what moving files takes. The
 * second is for an init container, since the pod has the room of `model` anyway. */
void container_ask_little(json_t *container);
void container_share_resources(json_t *container, const json_t *model);

/* Only root reads all that jobs wrote. Where the namespace allows no root, neither were they. */
void container_make_root(json_t *container);

/* Leaves a variable that the container has. `value` is taken as it is. */
void container_add_variable(json_t *container, const char *name, const char *value);

/* What the container mounts there already stays. */
void container_mount(json_t *container, const char *volume, const char *sub_path, const char *path,
                     bool is_read_only);

/* Adds the claim as a volume of the same name, open to any user. */
void pod_add_shared_claim(json_t *pod_or_template, const char *claim);
bool pod_has_own_volumes(const json_t *pod_or_template);

/* As process 1, a command with no handler would ignore SIGTERM for its whole grace period. */
void pod_spare_process_one(json_t *pod_or_template);

/* Whether it waits for something that will not pass, such as an image that cannot be pulled. */
bool container_cannot_start(const json_t *status);

/* The error that `wherry` printed last in a container that has ended, or NULL. */
char *container_last_words(const json_t *status);
