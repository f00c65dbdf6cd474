/* An intrusive doubly linked list. Zeroed lists and nodes are ready; a list owns nothing. */
#pragma once

#include "common/base/mem.h"

typedef struct ListNode {
    struct ListNode *previous;
    struct ListNode *next;
} ListNode;

typedef struct {
    ListNode *first;
    ListNode *last;
    size_t count;
} List;

/* The `Type` whose `member` is `node`, or NULL if `node` is. */
#define LIST_ITEM(node, Type, member) ((Type *)list_owner((node), offsetof(Type, member)))
#define LIST_FIRST(list, Type, member) LIST_ITEM((list)->first, Type, member)

/* Visits each item. The body may remove the current one, and must not wait. */
#define LIST_EACH(item, list, Type, member)                                            \
    for (Type *item = LIST_FIRST(list, Type, member), *item##_next = NULL;             \
         (item) && (item##_next = LIST_ITEM((item)->member.next, Type, member), true); \
         (item) = item##_next)

void list_append(List *list, ListNode *node);
/* `node` must be in `list`. */
void list_remove(List *list, ListNode *node);
/* Moves the first node, which there must be, to the end and returns it. */
ListNode *list_rotate(List *list);

static inline void *list_owner(ListNode *node, size_t offset) {
    return node ? (char *)node - offset : NULL;
}
