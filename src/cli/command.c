/* Flags are read as kubectl reads them (-ojson, -o=json, anywhere among the words), which
 * GOptionContext cannot do. */
#include "cli/command.h"

#include <string.h>

#include "cli/contexts.h"

static const Flag HELP_FLAG = {"help", 'h'};

static GQuark usage_quark(void) {
    return g_quark_from_static_string("wherry-usage");
}

bool usage_error(GError **error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(usage_quark(), 0, format, arguments));
    va_end(arguments);
    return false;
}

bool error_is_usage(const GError *error) {
    return error && error->domain == usage_quark();
}

char *hint_for_choice(const char *word, const char *const *candidates) {
    const char *nearest = text_nearest(word, candidates);
    if (nearest)
        return g_strdup_printf("; did you mean %s?", nearest);
    GString *hint = g_string_new(NULL);
    for (size_t i = 0; candidates[i]; i++) {
        g_string_append(hint, i == 0 ? "; use " : candidates[i + 1] ? ", " : " or ");
        g_string_append(hint, candidates[i]);
    }
    return g_string_free(hint, FALSE);
}

bool flag_is_for(const Flag *flag, const Command *command) {
    return !flag->only || strstr(flag->only, command->name);
}

static const Flag *find_flag(const Command *command, const char *name, char letter) {
    for (const Flag *flag = command->flags; flag && flag->name; flag++) {
        if (name ? text_is(flag->name, name) : flag->letter == letter)
            return flag;
    }
    return (name ? text_is(name, HELP_FLAG.name) : letter == HELP_FLAG.letter) ? &HELP_FLAG : NULL;
}

static void record(Invocation *invocation, const char *name, const char *value) {
    GPtrArray *values = g_hash_table_lookup(invocation->flags, name);
    if (!values) {
        values = g_ptr_array_new();
        g_hash_table_insert(invocation->flags, g_strdup(name), values);
    }
    g_ptr_array_add(values, (char *)value);
}

/* `attached` is the value that was part of the flag's own word, or NULL. */
static bool take_flag(Invocation *invocation, const Flag *flag, const char *attached, char ***rest,
                      GError **error) {
    if (flag->value) {
        if (!attached && (!**rest || text_is(**rest, "--")))
            return usage_error(error, "--%s needs a value; write --%s %s", flag->name, flag->name,
                               flag->value);
        record(invocation, flag->name, attached ? attached : *(*rest)++);
        return true;
    }
    bool is_kubectl_dry_run = text_is(flag->name, "dry-run") &&
                              (text_is(attached, "client") || text_is(attached, "server"));
    if (!attached || text_is(attached, "true") || is_kubectl_dry_run)
        record(invocation, flag->name, "");
    else if (text_is(attached, "false"))
        g_hash_table_remove(invocation->flags, flag->name);
    else
        return usage_error(error, "--%s takes no value; leave out =%s", flag->name, attached);
    return true;
}

static bool refuse_unknown(const Command *command, const char *dashes, const char *name,
                           GError **error) {
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (const Flag *flag = command->flags; flag && flag->name; flag++) {
        if (flag->help)
            g_ptr_array_add(names, (char *)flag->name);
    }
    g_ptr_array_add(names, (char *)HELP_FLAG.name);
    g_ptr_array_add(names, NULL);
    const char *nearest = text_nearest(name, (const char *const *)names->pdata);
    if (nearest)
        return usage_error(error, "%s has no flag %s%s; did you mean --%s?", command->name, dashes,
                           name, nearest);
    return usage_error(error, "%s has no flag %s%s%s", command->name, dashes, name,
                       command->words_end_flags ? "; put your command's own flags after it" : "");
}

static bool take_long(Invocation *invocation, const char *word, char ***rest, GError **error) {
    const char *equals = strchr(word, '=');
    g_autofree char *name = g_strndup(word, strcspn(word, "="));
    const Flag *flag = find_flag(invocation->command, name, 0);
    const Flag any = {name, 0, "VALUE"};
    if (!flag && !invocation->command->takes_any_flag)
        return refuse_unknown(invocation->command, "--", name, error);
    return take_flag(invocation, flag ? flag : &any, equals ? equals + 1 : NULL, rest, error);
}

static bool take_letters(Invocation *invocation, const char *word, char ***rest, GError **error) {
    /* Or else "-name x" would quietly mean the namespace "ame". */
    g_autofree char *whole = g_strndup(word, strcspn(word, "="));
    if (find_flag(invocation->command, whole, 0))
        return refuse_unknown(invocation->command, "-", whole, error);
    for (const char *letter = word; *letter; letter++) {
        const Flag *flag = find_flag(invocation->command, NULL, *letter);
        if (!flag)
            return refuse_unknown(invocation->command, "-", whole, error);
        const char *after = letter + 1;
        if (*after == '=' || (flag->value && *after))
            return take_flag(invocation, flag, after + (*after == '='), rest, error);
        if (!take_flag(invocation, flag, NULL, rest, error))
            return false;
    }
    return true;
}

bool invocation_parse(Invocation *invocation, const Command *command, char **words,
                      GError **error) {
    invocation->command = command;
    invocation->flags =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    invocation->words = g_ptr_array_new();
    if (command->respell &&
        !(words = invocation->respelled = command->respell(command, words, error)))
        return false;
    bool in_flags = true;
    while (*words) {
        char *word = *words++;
        if (!in_flags || word[0] != '-' || !word[1] || g_ascii_isdigit(word[1])) {
            g_ptr_array_add(invocation->words, word);
            in_flags = in_flags && !command->words_end_flags;
        } else if (text_is(word, "--")) {
            in_flags = false;
        } else if (word[1] == '-' ? !take_long(invocation, word + 2, &words, error)
                                  : !take_letters(invocation, word + 1, &words, error)) {
            return false;
        }
    }
    if (invocation->words->len && !command->takes_words)
        return usage_error(error, "%s takes no arguments; leave out \"%s\"", command->name,
                           invocation_word(invocation, 0));
    if (text_is(flag_text(invocation, "namespace"), ""))
        return usage_error(error, "--namespace is empty; name one, or leave the flag out");
    return true;
}

void invocation_clear(Invocation *invocation) {
    g_clear_pointer(&invocation->flags, g_hash_table_unref);
    g_clear_pointer(&invocation->words, g_ptr_array_unref);
    g_clear_pointer(&invocation->respelled, g_strfreev);
}

const char *invocation_word(const Invocation *invocation, guint index) {
    return index < invocation->words->len ? invocation->words->pdata[index] : NULL;
}

const char *invocation_namespace(const Invocation *invocation) {
    const char *namespace = flag_text(invocation, "namespace");
    return namespace ? namespace : context_namespace();
}

const char *flag_text(const Invocation *invocation, const char *name) {
    GPtrArray *values = g_hash_table_lookup(invocation->flags, name);
    return values ? values->pdata[values->len - 1] : NULL;
}

const char *flag_filled(const Invocation *invocation, const char *name) {
    const char *text = flag_text(invocation, name);
    return text && *text ? text : NULL;
}

bool flag_given(const Invocation *invocation, const char *name) {
    return g_hash_table_contains(invocation->flags, name);
}

const char *flag_nth(const Invocation *invocation, const char *name, guint index) {
    GPtrArray *values = g_hash_table_lookup(invocation->flags, name);
    return values && index < values->len ? values->pdata[index] : NULL;
}

bool flag_number(const Invocation *invocation, const char *name, gint64 least, gint64 most,
                 gint64 *number, GError **error) {
    const char *text = flag_text(invocation, name);
    return !text || g_ascii_string_to_signed(text, 10, least, most, number, NULL) ||
           usage_error(error,
                       "--%s is \"%s\"; use a whole number from %" G_GINT64_FORMAT
                       " to %" G_GINT64_FORMAT,
                       name, text, least, most);
}

bool flag_check_choice(const Invocation *invocation, const char *name, const char *const *choices,
                       GError **error) {
    const char *text = flag_text(invocation, name);
    if (!text || g_strv_contains(choices, text))
        return true;
    g_autofree char *hint = hint_for_choice(text, choices);
    return usage_error(error, "--%s cannot be \"%s\"%s", name, text, hint);
}
