/* Maps kernel addresses to function names, using /proc/kallsyms. */
#pragma once

#include "agent/message.h"

/* Symbol IDs. Those from SYMBOL_FIRST on are kernel functions. */
enum { SYMBOL_UNKNOWN, SYMBOL_USER, SYMBOL_FIRST };

/* Loads the symbol table, unless it is already loaded. Returns false if the kernel lists no
 * functions. */
[[nodiscard]] bool symbols_load(void);
/* Returns the ID of the function that contains `address`, or SYMBOL_UNKNOWN. */
uint32_t symbols_find_by_address(uint64_t address);
/* Returns the name without compiler suffixes such as .isra.0, followed by " [MODULE]" for a
 * module's function. */
const char *symbols_get_name(uint32_t symbol);

/* Replies with the functions' lines of /proc/kallsyms as "functions". If the request has "names",
 * it lists only those and the function after each. It stops at a function in "last", if that is
 * given. In both fields, a space precedes and follows each name. */
void symbols_list_functions(const Message *request, Message *reply);
