/* Cron expressions as Kubeflow Pipelines has them: six fields, seconds first, in UTC. */
#pragma once
#include "base/clock.h"

typedef enum {
    CRON_SECOND,
    CRON_MINUTE,
    CRON_HOUR,
    CRON_DAY,
    CRON_MONTH,
    CRON_WEEKDAY,
    CRON_FIELD_COUNT,
} CronField;

typedef struct {
    guint64 allowed[CRON_FIELD_COUNT]; /* a bit for each value */
    bool takes_either_day;             /* both the day and the weekday are restricted */
    Micros every;                      /* of "@every 1h", which has no fields */
} Cron;

/* Refuses, as INVALID, one that would never fire too. The message follows the field's name. */
bool cron_parse(const char *text, Cron *cron, GError **error);

/* The first time after `after` that its fields allow, or 0 if there is none. */
Micros cron_next(const Cron *cron, Micros after);
