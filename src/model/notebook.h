/* Reading a Notebook. All of this holds for a Tensorboard too. */
#pragma once
#include "model/object.h"

bool is_notebook(const json_t *object);
bool is_interactive(const json_t *object);
KindId notebook_kind(const json_t *notebook);

/* What follows its name in its pod's. */
const char *notebook_pod_suffix(KindId kind);

/* "/notebook/NAMESPACE/NAME", without a last slash. */
char *notebook_prefix(const json_t *notebook);

/* Where its server listens in a pod that has a network of its own. */
int notebook_port(const json_t *notebook);

/* `status.progress` for one that another operator runs. */
json_t *notebook_external_progress(const json_t *notebook);

/* An annotation that holds a JSON object of strings, as a new value. NULL if it holds none. */
json_t *notebook_map(const json_t *notebook, const char *annotation);

/* Whether ANNOTATION_HEADERS may set this header. */
bool notebook_may_set_header(const char *name, const char *value);

/* Whether ANNOTATION_REWRITE may be this. */
bool notebook_may_rewrite_to(const char *path);
