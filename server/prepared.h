/* The statements that Parse makes, in the extended query protocol. */
#pragma once
#include "server/peer.h"

struct Parsed {
    Arena arena;
    Peer *peer;
    const char *name;
    Text sql;
    Statement *statement;
    uint32_t *oids; /* As declared; 0 for one to infer. */
    uint32_t parameter_count;
    bool described;
    Description description;
    Description told; /* What the client takes its results to be, unless it asks again. */
    uint32_t users;   /* The list, and each portal. */
    Parsed *next;
};

MUST_USE Parsed *parsed_find(Peer *peer, const char *name, Error *err);
void parsed_release(Parsed *parsed);
/* With the types of `parameters` if there are any, and else with those declared. */
MUST_USE bool parsed_describe(Parsed *parsed, const Parameter *parameters, Arena *arena, Description *out, Error *err);
/* As declared, or else as inferred. */
MUST_USE bool parsed_parameter_oid(Parsed *parsed, uint32_t index, uint32_t *oid, Error *err);

/* Answers Describe, as a MessageHandler would. */
bool describe_statement(Peer *peer, const char *name);
/* As `peer_fail`, with positions in the statement's text, if there is one. Returns false. */
bool fail_message(Peer *peer, const Error *err, const Parsed *parsed);
