/* What `why` says of an ElasticJob beyond what it says of any job. Free of I/O. */
#pragma once
#include "base/json.h"

/* Edits `why`. `suspects` are as diagnose takes them. */
void advise_on_elastic_job(json_t *why, const json_t *job, const json_t *suspects);
