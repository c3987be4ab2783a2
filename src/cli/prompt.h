/* Questions for the person at the terminal, asked on standard error. */
#pragma once
#include <stdbool.h>

bool prompt_is_possible(void);

/* True only for "y" or "yes". */
bool prompt_confirm(const char *question);

/* One line, which is not shown as it is typed. Free with g_free. */
char *prompt_secret(const char *question);
