/* Saved jobs: the components and environments in the working folder. See docs/saved-jobs.md.
 * What is loaded has been checked, and a fault is reported with its file and line. */
#pragma once
#include "cli/command.h"
#include "cli/manifests.h"
#include "cli/prototypes.h"

#define COMPONENT_FLAG                                                                             \
    { "component", 'c', "NAME", "a saved job; may be repeated" }

/* This environment exists even without a file, and means this machine. */
#define DEFAULT_ENVIRONMENT "default"

typedef enum { SAVED_COMPONENT, SAVED_ENVIRONMENT } SavedType;

/* These fail for a name that could not be a file's, or a namespace's. */
bool saved_check_name(SavedType type, const char *name, GError **error);
bool saved_check_namespace(const char *name, GError **error);
char *saved_path(SavedType type, const char *name);
bool saved_exists(SavedType type, const char *name);

/* Sorted. */
char **saved_names(SavedType type);

/* A component is {prototype, parameters}. An environment is {server, namespace, parameters}, all
 * optional, with its parameters under the name of each component. */
json_t *saved_load(SavedType type, const char *name, GError **error);
bool saved_store(SavedType type, const char *name, json_t *contents, GError **error);

const Prototype *component_prototype(const json_t *component);

/* Each parameter as the environment, which may be NULL, has it. */
json_t *component_values(const char *name, const json_t *component, const json_t *environment);

/* Fails if these values would yield a job that admission refuses. */
bool component_check(const char *name, const json_t *component, const json_t *environment,
                     GError **error);

/* Adds the jobs of `ENV [-c COMPONENT]...`. `target` receives the server, unless it is NULL. */
bool saved_render(const Invocation *invocation, Manifests *manifests, Target *target,
                  GError **error);
