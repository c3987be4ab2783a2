/* When a step is tried again, and when its result is reused. */
#include "control/pipeline/argo/parts.h"
#include "model/object.h"

#define DAY (SECOND * 60 * 60 * 24)

bool count_read(const json_t *holder, const char *path, gint64 *number, GError **error) {
    const json_t *value = json_at(holder, path);
    g_autofree char *text = value ? json_as_text(value) : NULL;
    if (!value || g_ascii_string_to_signed(text, 10, 0, G_MAXINT32, number, NULL))
        return true;
    json_auto_t *start = json_textf("%.60s", text);
    return refuse(error, "has \"%s\" as its %s; give a whole number, of 0 or more",
                  json_string_value(start), path);
}

static bool duration_read(const json_t *holder, const char *path, Micros *duration,
                          GError **error) {
    const json_t *value = json_at(holder, path);
    g_autofree char *text = value ? json_as_text(value) : NULL;
    return !value || duration_parse(text, duration) ||
           refuse(error, "has \"%s\" as its %s; give a duration such as 30s or 2m", text, path);
}

bool policy_read_retry(const json_t *template, RetryPolicy *retry, GError **error) {
    const char *policy = json_string_or(template, "retryStrategy.retryPolicy", "OnFailure");
    if (!g_strv_contains(NAMES("Always", "OnFailure", "OnError", "OnTransientError"), policy))
        return refuse(error,
                      "has the retryPolicy \"%s\"; use Always, OnFailure, OnError or "
                      "OnTransientError",
                      policy);
    const json_t *written = json_at(template, "retryStrategy.backoff.factor");
    g_autofree char *factor = written ? json_as_text(written) : g_strdup("1");
    char *end;
    *retry = (RetryPolicy){.longest_delay = DAY,
                           .factor = g_ascii_strtod(factor, &end),
                           .only_if_lost = g_str_has_suffix(policy, "Error")};
    if (*end || !(retry->factor > 0))
        return refuse(error, "has \"%s\" as its backoff factor; give a number above 0", factor);
    return count_read(template, "retryStrategy.limit", &retry->limit, error) &&
           duration_read(template, "retryStrategy.backoff.duration", &retry->delay, error) &&
           duration_read(template, "retryStrategy.backoff.maxDuration", &retry->within, error);
}

static bool iso_duration_parse(const char *text, Micros *duration) {
#define AMOUNT(unit) "(?:([0-9]{1,9}(?:\\.[0-9]+)?)" unit ")?"
    static const char PATTERN[] = "^P(?=.*[0-9])" AMOUNT("Y") AMOUNT("M") AMOUNT("W")
        AMOUNT("D") "(?:T" AMOUNT("H") AMOUNT("M") AMOUNT("S") ")?$";
    static const Micros UNITS[] = {365 * DAY,     30 * DAY,    7 * DAY, DAY,
                                   3600 * SECOND, 60 * SECOND, SECOND};
    g_autoptr(GRegex) regex = g_regex_new(PATTERN, 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, text, 0, &match))
        return false;
    double sum = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(UNITS); i++) {
        g_autofree char *amount = g_match_info_fetch(match, (int)i + 1);
        sum += amount ? g_ascii_strtod(amount, NULL) * (double)UNITS[i] : 0;
    }
    *duration = (Micros)MIN(sum, 100.0 * (double)UNITS[0]);
    return true;
}

bool policy_read_cache(const json_t *template, Step *step, GError **error) {
    const char *staleness = object_annotation(template, KFP_PREFIX "max_cache_staleness");
    if (staleness && !iso_duration_parse(staleness, &step->freshness))
        return refuse(error, "has \"%s\" as its max_cache_staleness; write it like P30D or PT1H",
                      staleness);
    step->is_cacheable = !text_is(object_label(template, KFP_PREFIX "enable_caching"), "false") &&
                         !text_is(object_label(template, KFP_PREFIX "cache_enabled"), "false") &&
                         (!staleness || step->freshness);
    return true;
}
