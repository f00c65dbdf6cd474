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

static inline void list_append(List *list, ListNode *node) {
    *node = (ListNode){.previous = list->last};
    *(list->last ? &list->last->next : &list->first) = node;
    list->last = node;
    list->count++;
}

/* `node` must be in `list`. */
static inline void list_remove(List *list, ListNode *node) {
    *(node->previous ? &node->previous->next : &list->first) = node->next;
    *(node->next ? &node->next->previous : &list->last) = node->previous;
    *node = (ListNode){0};
    list->count--;
}

/* Moves the first node, which there must be, to the end and returns it. */
static inline ListNode *list_rotate(List *list) {
    ListNode *node = list->first;
    list_remove(list, node);
    list_append(list, node);
    return node;
}

static inline void *list_owner(ListNode *node, size_t offset) {
    return node ? (char *)node - offset : NULL;
}
