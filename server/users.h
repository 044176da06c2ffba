/* Users, which the catalog keeps with the tables. The owner has an entry only once it has a password. */
#pragma once
#include "server/server.h"
#include "sql/bind/system_tables.h"
#include "sql/engine/connection.h"

typedef struct {
    bool exists, has_password;
    AccessMode access;
    Verifier verifier;
} User;

/* As last committed. */
User user_find(const Server *server, const char *name);
/* Fails if it has since been dropped, or its rights changed. */
MUST_USE bool user_is_unchanged(const Server *server, const char *name, AccessMode access, Error *err);
/* CREATE, ALTER and DROP USER. */
MUST_USE bool users_manage(const Session *session, Transaction *transaction, const AstStatement *statement, Error *err);

extern const SystemTable user_tables[];
extern const Function user_functions[];
