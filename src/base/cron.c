#include "base/cron.h"

#include <string.h>
#include <time.h>

#include "base/error.h"
#include "base/text.h"

/* The 29th of February falls on each weekday within 40 years. */
enum { DAY_SECONDS = 24 * 3600, DAYS_TO_SEARCH = 41 * 366, SUNDAY_AGAIN = 7 };

static const struct {
    const char *noun;
    guint least, most;
    const char *names; /* three letters for each value from `least` */
} FIELDS[CRON_FIELD_COUNT] = {
    {"second", 0, 59, ""},
    {"minute", 0, 59, ""},
    {"hour", 0, 23, ""},
    {"day of the month", 1, 31, ""},
    {"month", 1, 12, "janfebmaraprmayjunjulaugsepoctnovdec"},
    {"weekday", 0, SUNDAY_AGAIN, "sunmontuewedthufrisat"},
};

static const char *const SHORTHANDS[][2] = {
    {"@yearly", "0 0 0 1 1 *"}, {"@annually", "0 0 0 1 1 *"}, {"@monthly", "0 0 0 1 * *"},
    {"@weekly", "0 0 0 * * 0"}, {"@daily", "0 0 0 * * *"},    {"@midnight", "0 0 0 * * *"},
    {"@hourly", "0 0 * * * *"},
};

static bool read_value(CronField field, const char *text, guint64 *value) {
    const char *names = FIELDS[field].names;
    for (size_t i = 0; names[3 * i]; i++) {
        *value = FIELDS[field].least + i;
        if (strlen(text) == 3 && !g_ascii_strncasecmp(text, names + 3 * i, 3))
            return true;
    }
    return g_ascii_string_to_unsigned(text, 10, FIELDS[field].least, FIELDS[field].most, value,
                                      NULL);
}

static bool is_any(const char *text) {
    return text_is(text, "*") || text_is(text, "?");
}

/* "*", "5" or "1-5", each perhaps with "/2". */
static bool read_range(CronField field, const char *text, guint64 *allowed) {
    g_autofree char *first = g_strdup(text);
    char *slash = strchr(first, '/');
    guint64 step = 1, low = FIELDS[field].least;
    guint64 high = FIELDS[field].most - (field == CRON_WEEKDAY);
    if (slash) {
        *slash = '\0';
        if (!g_ascii_string_to_unsigned(slash + 1, 10, 1, FIELDS[field].most, &step, NULL))
            return false;
    }
    char *dash = strchr(first, '-');
    if (dash)
        *dash = '\0';
    if ((dash || !is_any(first)) && !read_value(field, first, &low))
        return false;
    if (dash && !read_value(field, dash + 1, &high))
        return false;
    if (!dash && !slash && !is_any(first))
        high = low;
    for (guint64 value = low; value <= high; value += step)
        *allowed |= G_GUINT64_CONSTANT(1) << (field == CRON_WEEKDAY ? value % SUNDAY_AGAIN : value);
    return low <= high;
}

static bool read_field(CronField field, const char *text, Cron *cron, GError **error) {
    g_auto(GStrv) ranges = g_strsplit(text, ",", -1);
    for (char **range = ranges; *range; range++) {
        if (!read_range(field, *range, &cron->allowed[field]))
            return error_set(error, WHERRY_ERROR_INVALID,
                             "has \"%.40s\" for the %s; use *, a value from %u to %u, a rising "
                             "range such as 1-5, or a step within it such as */2",
                             *range, FIELDS[field].noun, FIELDS[field].least, FIELDS[field].most);
    }
    return true;
}

static bool read_fields(const char *text, Cron *cron, GError **error) {
    g_auto(GStrv) words = g_strsplit_set(text, " \t\n", -1);
    const char *fields[CRON_FIELD_COUNT];
    int count = 0;
    for (char **word = words; *word; word++) {
        if (**word && count++ < CRON_FIELD_COUNT)
            fields[count - 1] = *word;
    }
    if (count == CRON_FIELD_COUNT - 1)
        return error_set(error, WHERRY_ERROR_INVALID,
                         "has five fields, but needs six, with seconds first; you probably mean "
                         "\"0 %.200s\"",
                         text);
    if (count != CRON_FIELD_COUNT)
        return error_set(error, WHERRY_ERROR_INVALID,
                         "has %d field%s; write second, minute, hour, day, month and weekday, such "
                         "as \"0 30 2 * * *\" for 02:30 UTC each day",
                         count, text_plural(count));
    for (CronField field = 0; field < CRON_FIELD_COUNT; field++) {
        if (!read_field(field, fields[field], cron, error))
            return false;
    }
    cron->takes_either_day =
        !strpbrk(fields[CRON_DAY], "*?") && !strpbrk(fields[CRON_WEEKDAY], "*?");
    return cron_next(cron, 0) ||
           error_set(error, WHERRY_ERROR_INVALID,
                     "never fires, as none of its months has that day; pick another day");
}

bool cron_parse(const char *text, Cron *cron, GError **error) {
    g_autofree char *line = g_strstrip(g_strdup(text));
    *cron = (Cron){0};
    if (strstr(line, "TZ="))
        return error_set(error, WHERRY_ERROR_INVALID,
                         "names a time zone; leave that out, and give the time in UTC");
    if (g_str_has_prefix(line, "@every "))
        return (duration_parse(g_strchug(line + strlen("@every ")), &cron->every) &&
                cron->every > 0 && cron->every % SECOND == 0) ||
               error_set(error, WHERRY_ERROR_INVALID,
                         "needs whole seconds after @every; write one such as \"@every 1h30m\"");
    for (size_t i = 0; i < G_N_ELEMENTS(SHORTHANDS); i++) {
        if (text_is(line, SHORTHANDS[i][0]))
            return read_fields(SHORTHANDS[i][1], cron, error);
    }
    if (*line == '@')
        return error_set(
            error, WHERRY_ERROR_INVALID,
            "is %.40s; use @hourly, @daily, @weekly, @monthly, @yearly, \"@every 10m\" "
            "or six fields",
            line);
    return read_fields(line, cron, error);
}

static bool allows(const Cron *cron, CronField field, int value) {
    return cron->allowed[field] >> value & 1;
}

static bool allows_day(const Cron *cron, time_t midnight) {
    struct tm date;
    if (!gmtime_r(&midnight, &date) || !allows(cron, CRON_MONTH, date.tm_mon + 1))
        return false;
    bool by_day = allows(cron, CRON_DAY, date.tm_mday);
    bool by_weekday = allows(cron, CRON_WEEKDAY, date.tm_wday);
    return cron->takes_either_day ? by_day || by_weekday : by_day && by_weekday;
}

/* DAY_SECONDS if the day has none left. */
static int next_second(const Cron *cron, int second) {
    while (second < DAY_SECONDS) {
        if (!allows(cron, CRON_HOUR, second / 3600))
            second += 3600 - second % 3600;
        else if (!allows(cron, CRON_MINUTE, second / 60 % 60))
            second += 60 - second % 60;
        else if (!allows(cron, CRON_SECOND, second % 60))
            second++;
        else
            break;
    }
    return second;
}

Micros cron_next(const Cron *cron, Micros after) {
    time_t first = MAX(after, 0) / SECOND + 1;
    time_t midnight = first - first % DAY_SECONDS;
    for (int day = 0; day < DAYS_TO_SEARCH; day++, midnight += DAY_SECONDS) {
        int second = allows_day(cron, midnight)
                         ? next_second(cron, day ? 0 : (int)(first - midnight))
                         : DAY_SECONDS;
        if (second < DAY_SECONDS)
            return (midnight + second) * SECOND;
    }
    return 0;
}
