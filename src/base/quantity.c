#include "base/quantity.h"

#include <string.h>

#include "base/json.h"

typedef unsigned __int128 Wide;

static bool parse_suffix(const char *suffix, int *power_of_ten, int *power_of_two) {
    static const char DECIMAL[] = "num kMGTPE";
    static const char BINARY[] = "KMGTPE";
    if (!*suffix)
        return true;
    const char *decimal = suffix[0] == ' ' ? NULL : strchr(DECIMAL, suffix[0]);
    if (decimal && !suffix[1]) {
        *power_of_ten += 3 * ((int)(decimal - DECIMAL) - 3);
        return true;
    }
    const char *binary = strchr(BINARY, suffix[0]);
    if (binary && strcmp(suffix + 1, "i") == 0) {
        *power_of_two = 10 * ((int)(binary - BINARY) + 1);
        return true;
    }
    gint64 exponent;
    if (g_ascii_tolower(suffix[0]) != 'e' ||
        !g_ascii_string_to_signed(suffix + 1, 10, -100, 100, &exponent, NULL))
        return false;
    *power_of_ten += (int)exponent;
    return true;
}

bool quantity_parse(const char *text, gint64 *milli) {
    Wide value = 0;
    int power_of_ten = 3;
    int power_of_two = 0;
    bool has_digit = false;
    bool has_point = false;
    for (text += *text == '+'; g_ascii_isdigit(*text) || (*text == '.' && !has_point); text++) {
        if (*text == '.') {
            has_point = true;
            continue;
        }
        has_digit = true;
        value = value * 10 + (unsigned)(*text - '0');
        power_of_ten -= has_point;
        if (value > G_MAXINT64)
            return false;
    }
    if (!has_digit || !parse_suffix(text, &power_of_ten, &power_of_two))
        return false;
    value <<= power_of_two;
    for (; power_of_ten < 0; power_of_ten++)
        value = (value + 9) / 10;
    for (; power_of_ten > 0 && value <= G_MAXINT64; power_of_ten--)
        value *= 10;
    if (value > G_MAXINT64 - 1000)
        return false;
    *milli = (gint64)value;
    return true;
}

bool quantity_from_json(const json_t *string_or_number, gint64 *milli) {
    if (json_is_string(string_or_number))
        return quantity_parse(json_string_value(string_or_number), milli);
    if (!json_is_number(string_or_number))
        return false;
    g_autofree char *text = json_compact(string_or_number);
    return quantity_parse(text, milli);
}

gint64 quantity_units(const json_t *string_or_number) {
    gint64 milli;
    return quantity_from_json(string_or_number, &milli) ? (milli + 999) / 1000 : 0;
}

char *quantity_format_milli(gint64 milli) {
    return milli % 1000 ? g_strdup_printf("%" G_GINT64_FORMAT "m", milli)
                        : g_strdup_printf("%" G_GINT64_FORMAT, milli / 1000);
}

static const char *const BINARY_UNITS[] = {"", "Ki", "Mi", "Gi", "Ti", "Pi"};

char *quantity_format_bytes(gint64 bytes) {
    size_t unit = 0;
    for (; bytes && bytes % 1024 == 0 && unit + 1 < G_N_ELEMENTS(BINARY_UNITS); unit++)
        bytes /= 1024;
    return g_strdup_printf("%" G_GINT64_FORMAT "%s", bytes, BINARY_UNITS[unit]);
}

char *bytes_describe(gint64 bytes) {
    double count = (double)bytes;
    size_t unit = 0;
    for (; count >= 1024 && unit + 1 < G_N_ELEMENTS(BINARY_UNITS); unit++)
        count /= 1024;
    long tenths = (long)(count * 10 + 0.5);
    if (tenths >= 1000 || tenths % 10 == 0)
        return g_strdup_printf("%ld %sB", (tenths + 5) / 10, BINARY_UNITS[unit]);
    return g_strdup_printf("%ld.%ld %sB", tenths / 10, tenths % 10, BINARY_UNITS[unit]);
}
