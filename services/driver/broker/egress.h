/*
 * What the broker knows of one running sandbox. A driver that restarts reads it back from
 * gates/ID, where the secrets are as sealed as they came. Nothing is let through until a job has
 * brought the policy.
 */
#pragma once

#include "common/io/fiber.h"
#include "proto/session/checkout.h"
#include "services/driver/broker/broker.h"
#include "services/shared/secrets/keyring.h"

/* A keyring, for replies. It stays as it is for as long as one is being read. */
typedef struct {
    Keyring *keyring;
    Scrubber *scrubber; /* It turns the brokered values back into their placeholders. */
    size_t users;
} ReplyScrubber;
void reply_scrubber_release(ReplyScrubber *reply_scrubber);
DEFINE_OWNED(ReplyScrubber, reply_scrubber_release)

typedef struct {
    const char *session; /* It is empty until the policy is known. */
    NetworkPolicy policy;
    Slice sealed;
    Strings reached; /* This and the next are as in ExecResult. */
    Strings refused;
    Origins origins;
} EgressRules;
extern const WireType WIRE_EGRESS_RULES;

/*
 * What makes the next intercepted connection to one address cheaper. Sandboxes share none of it, or
 * a server could take one for another, and a certificate's date would tell where others had been.
 */
typedef struct {
    ListNode node;
    char *address;
    Leaf leaf;
    TlsTicket ticket;
    Socket **spare; /* A connection whose client has gone offers its server here. */
    Cond spare_taken;
} KnownHost;

typedef struct {
    Broker *broker;
    char *path;
    EgressRules rules;
    Arena arena; /* It holds the rules. */
    Keyring *keyring;
    ReplyScrubber *reply_scrubber; /* It is made when it is first needed. */
    DecisionLog *log;
    List connections;
    List known_hosts;
    int64_t changes; /* This counts the changes of the policy and of the keyring. */
    /* These count what it has asked of `origin`: in the present minute, and since it started. */
    Deadline origin_minute;
    int64_t origin_requests;
    int64_t origin_bytes;
    bool unsaved;
    Lock saving;
} Egress;

/* This is what an Egress keeps of each open connection. */
typedef struct {
    ListNode node;
    Address address;
    Fiber *fiber;     /* Cancelling it closes the connection. */
    bool intercepted; /* Its TLS is opened, so that a secret can be put in. */
    bool to_origin;   /* It goes no further than the driver, so no policy applies. */
    bool revoked;     /* A change of policy has forbidden it. */
} ConnectionEntry;

Egress *egress_new(Broker *broker, const char *sandbox_id);
/* Returns one that has what an earlier driver knew. */
Egress *egress_adopt(Broker *broker, const char *sandbox_id);
/* Removes its file, as the sandbox has stopped. */
void egress_forget(Broker *broker, const char *sandbox_id);
/* No connection may be open. */
void egress_free(Egress *egress);

/*
 * Takes whichever is newer than what it has, and closes what is no longer allowed. `keyring` was
 * opened from the job; if that failed it is NULL, and the secrets held are dropped, as they may
 * have been revoked. `policy` may be NULL.
 */
void egress_update(Egress *egress, const Envelope *job, Keyring *keyring,
                   const NetworkPolicy *policy);

/* Replaces the repositories that the sandbox may read. */
void egress_set_origins(Egress *egress, Origins origins);

/* The session's, or else the operator's default. Valid until the next wait. */
NetworkPolicy egress_policy(const Egress *egress);
/* By that policy, which under `restricted` takes in the hosts that secrets are bound to. */
bool egress_allows(const Egress *egress, Address address);

/* These remember a host for the result of a command, if there is room. */
void egress_add_reached(Egress *egress, Address address);
void egress_add_refused(Egress *egress, Address address);
Strings egress_reached(const Egress *egress, Arena *arena);
/* Returns the refused hosts, and forgets them. */
Strings egress_take_refused(Egress *egress, Arena *arena);

ReplyScrubber *egress_reply_scrubber(Egress *egress);
/* It lasts as long as the Egress. Returns NULL if too many others are known. */
KnownHost *egress_known_host(Egress *egress, Address address);
/* Works as decision_log_note does. The session must be known. */
bool egress_note(Egress *egress, NetworkDecision decision, Error *err);

#define DIAL_MS (30 * SECOND_MS)
#define ERR_OTHER_SERVER "other_server"

typedef struct {
    Egress *egress;
    ConnectionEntry entry;
    NetRoute route;
    KnownHost *known_host; /* It may be NULL. */
    Socket *client;
    Buf from_client;
    Socket *server; /* It is NULL until it has been dialled. */
    Buf from_server;
    bool server_idle; /* It has answered all that it was asked, and may be asked more. */
    bool asks_proxy;  /* `server` is the operator's proxy, which is sent plain HTTP requests. */
    bool inspected;   /* The client's first bytes have been looked at. */
    Arena arena;
} Connection;

/* Replaces `server`. If the connection is intercepted, this verifies it too. */
bool connection_dial(Connection *connection, Error *err);
/* Waits a moment for the sandbox's next connection to the same address to take `server` over. */
void connection_offer_server(Connection *connection);
/* Returns false if no server is on offer. */
bool connection_take_server(Connection *connection);
/* Notes a refusal, for the reason that `cause` has as its code. */
void connection_deny(Connection *connection, const Error *cause);
