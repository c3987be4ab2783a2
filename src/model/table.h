/* The columns that `get` prints for each kind, as a meta.k8s.io/v1 Table. */
#pragma once
#include "base/clock.h"
#include "model/kinds.h"

typedef enum { TABLE_WITH_NOTHING, TABLE_WITH_METADATA, TABLE_WITH_OBJECT } TableRowObject;

/* `objects` is an array. The Table's metadata is left empty. */
json_t *table_build(const Kind *kind, const json_t *objects, TableRowObject with, Micros now);

/* A custom kind's columns, as the additionalPrinterColumns of its CRD. */
json_t *table_crd_columns(const Kind *kind);
