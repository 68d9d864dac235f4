/* Allocation of initialized structs and typed arrays. */
#pragma once

#include <glib.h>

/* Returns a new `type` with the given initializers. Free it with g_free(). */
#define STRUCT_NEW(type, ...) ((type *)g_memdup2(&(type){__VA_ARGS__}, sizeof(type)))
/* Returns an empty GPtrArray that frees its elements with free_function. */
#define LIST_NEW(free_function) g_ptr_array_new_with_free_func((GDestroyNotify)(free_function))
/* Returns an empty GArray of `type`. */
#define ARRAY_NEW(type) g_array_new(FALSE, FALSE, sizeof(type))
