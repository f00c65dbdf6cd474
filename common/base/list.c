#include "common/base/list.h"

void list_append(List *list, ListNode *node) {
    *node = (ListNode){.previous = list->last};
    *(list->last ? &list->last->next : &list->first) = node;
    list->last = node;
    list->count++;
}

void list_remove(List *list, ListNode *node) {
    *(node->previous ? &node->previous->next : &list->first) = node->next;
    *(node->next ? &node->next->previous : &list->last) = node->previous;
    *node = (ListNode){0};
    list->count--;
}

ListNode *list_rotate(List *list) {
    ListNode *node = list->first;
    list_remove(list, node);
    list_append(list, node);
    return node;
}
