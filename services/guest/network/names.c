#include "services/guest/network/names.h"

#include "common/io/destination.h"
#include "services/guest/network/layout.h"

#include <arpa/inet.h>
#include <arpa/nameser.h>

#define FLAG_REPLY 0x8000
#define FLAGS_OPCODE 0x7800
#define FLAGS_ANSWERED 0x8580 /* It has authority, and recursion is wanted and available. */
#define POINTER_TO_QUESTION 0xc00c
#define TTL_S 60

/* A slot's address ends in neither 0 nor 255, which some programs distrust. */
#define SLOTS_PER_BLOCK 128

void names_free(Names *names) {
    for (size_t i = 0; names->slots && i < NAMES_MAX; i++) {
        free(names->slots[i]);
    }
    free(names->slots);
    map_free(&names->slot_by_name);
}

static uint32_t address_for(Names *names, const char *name) {
    if (text_equal(name, "localhost") || slice_ends_with(slice_of(name), S(".localhost"))) {
        return INADDR_LOOPBACK;
    }
    names->slots = names->slots ? names->slots : mem_alloc(NAMES_MAX * sizeof(char *));
    char **slot = map_get(&names->slot_by_name, name);
    if (!slot) {
        slot = &names->slots[names->next++ % NAMES_MAX];
        if (*slot) {
            map_remove(&names->slot_by_name, *slot);
            free(*slot);
        }
        *slot = mem_strdup(name);
        map_put(&names->slot_by_name, name, slot);
    }
    uint32_t index = (uint32_t)(slot - names->slots);
    return NAMES_NETWORK | (index / SLOTS_PER_BLOCK) << 8 | (index % SLOTS_PER_BLOCK + 1);
}

const char *names_host(const Names *names, uint32_t address, Arena *arena) {
    uint32_t place = (address & UINT8_MAX) - 1;
    uint32_t index = (address >> 8 & UINT8_MAX) * SLOTS_PER_BLOCK + place;
    if ((address & NETWORK_MASK) == NAMES_NETWORK && place < SLOTS_PER_BLOCK && index < NAMES_MAX &&
        names->slots && names->slots[index]) {
        return arena_text(arena, slice_of(names->slots[index]));
    }
    return inet_ntop(AF_INET, &(uint32_t){htonl(address)}, arena_alloc(arena, INET_ADDRSTRLEN),
                     INET_ADDRSTRLEN);
}

static unsigned read_16(Slice bytes, size_t at) {
    return (unsigned)(unsigned char)bytes.data[at] << 8 | (unsigned char)bytes.data[at + 1];
}

static void add_16(Buf *out, const uint32_t *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        buf_add_byte(out, (char)(values[i] >> 8));
        buf_add_byte(out, (char)values[i]);
    }
}

/* Returns where the question ends, or 0. */
static size_t read_question(Slice query, Buf *name) {
    size_t at = NS_HFIXEDSZ;
    for (size_t len; at < query.len && (len = (unsigned char)query.data[at]); at += len + 1) {
        buf_add(name, slice_head(slice_skip(query, at + 1), len));
        buf_add_byte(name, '.');
    }
    return at + 1 + NS_QFIXEDSZ <= query.len ? at + 1 + NS_QFIXEDSZ : 0;
}

bool names_answer(Names *names, Slice query, Buf *reply) {
    SCOPED(Arena) arena = {0};
    SCOPED(Buf) asked = {0};
    size_t end = read_question(query, &asked);
    if (!end || read_16(query, 2) & (FLAG_REPLY | FLAGS_OPCODE) || read_16(query, 4) != 1) {
        return false;
    }
    const char *name = host_clean(buf_slice(&asked), &arena);
    bool exists = name && !slice_ends_with(slice_of(name), S(".arpa"));
    bool answers = exists && read_16(query, end - NS_QFIXEDSZ) == ns_t_a;
    uint32_t flags = FLAGS_ANSWERED | (exists ? ns_r_noerror : ns_r_nxdomain);
    uint32_t header[] = {read_16(query, 0), flags, 1, answers, 0, 0};
    add_16(reply, header, COUNT_OF(header));
    buf_add(reply, slice_skip(slice_head(query, end), NS_HFIXEDSZ));
    if (answers) {
        uint32_t address = address_for(names, name);
        uint32_t record[] = {POINTER_TO_QUESTION, ns_t_a,        ns_c_in, 0, TTL_S,
                             sizeof address,      address >> 16, address};
        add_16(reply, record, COUNT_OF(record));
    }
    return true;
}
