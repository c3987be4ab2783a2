/* The small languages inside ElasticDL's flags. Each failure is a usage error that names the flag.
 */
#pragma once
#include "cli/command.h"

/* "cpu=1,memory=1Gi" as a Kubernetes resource list. {} if the flag was not given. */
json_t *resources_parse(const Invocation *invocation, const char *flag, GError **error);

/* Adds what --volume says to a pod template, and to its first container. */
bool volumes_parse(const Invocation *invocation, json_t *template, GError **error);

/* Mounts `source`, such as {"hostPath": ...}, which has one volume however often it is mounted. */
json_t *template_mount(json_t *template, const json_t *source, const char *path);

/* Adds what --envs says to a container. */
bool envs_parse(const Invocation *invocation, json_t *container, GError **error);

/* Takes `variable`, which replaces one of its name. */
void container_set_variable(json_t *container, json_t *variable);
