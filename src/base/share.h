/* Lets many values hold one copy of a part that they have in common. Main loop only. */
#pragma once
#include <jansson.h>

/* Replaces each field of `object` by an equal value that was seen lately, if there is one. The
 * fields are shared from then on, and must not be edited. Accepts NULL. */
void json_share_fields(json_t *object);
