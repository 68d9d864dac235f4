/* Iteration over arrays. Each macro declares `item` for the following statement, which may use
 * `break` and `continue`: FOR_EACH (const Kernel, kernel, kernels). All except FOR_EACH_STRING also
 * declare its index, `item_index`. */
#pragma once

#include <glib.h>

// NOLINTBEGIN(bugprone-macro-parentheses): `type` cannot be parenthesized
/* `item` is each pointer to `type` in a GPtrArray. */
#define FOR_EACH(type, item, array) LIST_LOOP(type *, item, (array)->len, (array)->pdata)
/* `item` is a copy of each `type` in a GArray. */
#define FOR_EACH_VALUE(type, item, array) LIST_LOOP(type, item, (array)->len, (type *)(array)->data)
/* `item` is a copy of each element of a C array. */
#define FOR_EACH_ELEMENT(item, array) LIST_LOOP(auto, item, G_N_ELEMENTS(array), array)
/* `item` is each string in an array that ends with nullptr. */
#define FOR_EACH_STRING(item, strings)                                                             \
    for (const char *item, *const *item##_next = (const char *const *)(strings);                   \
         (item = *item##_next); item##_next++)
/* `item` is each node of a GTree, in the order of the keys. It has no index. */
#define FOR_EACH_NODE(item, tree)                                                                  \
    for (GTreeNode *item = g_tree_node_first(tree); item; item = g_tree_node_next(item))

#define LIST_LOOP(type, item, count, elements)                                                     \
    for (guint item##_index = 0, item##_continues = 1; item##_continues && item##_index < (count); \
         item##_index++)                                                                           \
        for (type item = (item##_continues = 0, (elements)[item##_index]); !item##_continues;      \
             item##_continues = 1)
// NOLINTEND(bugprone-macro-parentheses)
