/* An entry's text is a letter for its access, then its verifier if it has one. */
#include "server/users.h"
#include "server/peer.h"
#include "storage/catalog/catalog.h"

enum { MAX_PASSWORD_SIZE = 1024 };

static const char access_letters[] = {[ACCESS_READ_ONLY] = 'r', [ACCESS_READ_WRITE] = 'w', [ACCESS_INSERT_ONLY] = 'i'};

static AccessMode access_of(const CatalogObject *entry) {
    return entry->text[0] == 'w' ? ACCESS_READ_WRITE : entry->text[0] == 'i' ? ACCESS_INSERT_ONLY : ACCESS_READ_ONLY;
}

static User user_in(const Catalog *catalog, const char *name) {
    const CatalogObject *entry = catalog_find_object(catalog, OBJECT_USER, name);
    if (entry == NULL)
        return (User){.access = ACCESS_READ_WRITE};
    User user = {.exists = true, .access = access_of(entry)};
    user.has_password = entry->text[0] != '\0' && verifier_parse(entry->text + 1, &user.verifier);
    return user;
}

User user_find(const Server *server, const char *name) {
    const Catalog *catalog = store_snapshot(database_store(server->database));
    User user = user_in(catalog, name);
    catalog_release(catalog);
    return user;
}

bool user_is_unchanged(const Server *server, const char *name, AccessMode access, Error *err) {
    const Catalog *catalog = store_snapshot(database_store(server->database));
    const CatalogObject *entry = catalog_find_object(catalog, OBJECT_USER, name);
    bool same = entry != NULL && access_of(entry) == access;
    catalog_release(catalog);
    return same || error_set(err, SQLSTATE_ADMIN_SHUTDOWN,
                             "terminating connection because user \"%s\" was dropped or its access changed", name);
}

/* A client may send a verifier in place of the password, as psql's \password does. */
static bool set_password(User *user, const char *password, Error *err) {
    if (password[0] == '\0' || strlen(password) > MAX_PASSWORD_SIZE)
        return error_set(err, SQLSTATE_INVALID_PARAMETER, "a password must have 1 to %d bytes", MAX_PASSWORD_SIZE);
    user->has_password = true;
    return verifier_parse(password, &user->verifier) || verifier_make(password, &user->verifier, err);
}

static bool check_allowed(const Session *session, const AstStatement *statement, bool is_owner, Error *err) {
    bool changes_own_password = statement->kind == STATEMENT_ALTER_USER && statement->access == ACCESS_UNSTATED &&
                                strcmp(statement->name.text, session->user) == 0;
    if (!session->is_owner && !changes_own_password)
        return error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE, "permission denied: only the owner can manage users");
    bool restricts = statement->access != ACCESS_UNSTATED && statement->access != ACCESS_READ_WRITE;
    if (is_owner && (statement->kind == STATEMENT_DROP_USER || restricts))
        return error_set(err, SQLSTATE_OBJECT_IN_USE, "the owner cannot be dropped, or made read-only or insert-only");
    return true;
}

bool users_manage(const Session *session, Transaction *transaction, const AstStatement *statement, Error *err) {
    const Server *server = database_host(session->database);
    const char *name = statement->name.text;
    bool is_owner = strcmp(name, server->options.owner) == 0, creates = statement->kind == STATEMENT_CREATE_USER;
    if (!check_allowed(session, statement, is_owner, err))
        return false;
    User user = user_in(transaction_catalog(transaction), name);
    if ((user.exists || is_owner) == creates) {
        const char *problem = creates ? "already exists" : "does not exist";
        if (!statement->conditional)
            return error_set(err, creates ? SQLSTATE_DUPLICATE_OBJECT : SQLSTATE_UNDEFINED_OBJECT, "user \"%s\" %s",
                             name, problem);
        session_notice(session, "user \"%s\" %s, skipping", name, problem);
        return true;
    }
    if (statement->kind == STATEMENT_DROP_USER)
        return transaction_set_object(transaction, (CatalogObject){OBJECT_USER, name}, err);
    if (statement->value != NULL && !set_password(&user, statement->value, err))
        return false;
    AccessMode access = statement->access != ACCESS_UNSTATED ? statement->access : user.access;
    char text[1 + VERIFIER_TEXT_MAX] = {access_letters[access]};
    if (user.has_password)
        verifier_format(&user.verifier, text + 1);
    return transaction_set_object(transaction, (CatalogObject){OBJECT_USER, name, text}, err);
}

static bool list_user(const Session *session, const char *name, bool is_owner, RowList *rows, Error *err) {
    User user = user_in(session->catalog, name);
    AccessMode access = is_owner ? ACCESS_READ_WRITE : user.access;
    Value row[] = {value_of_string(name), value_of_int(is_owner), value_of_int(access == ACCESS_READ_ONLY),
                   value_of_int(user.has_password), value_of_int(access == ACCESS_INSERT_ONLY)};
    return row_list_add(rows, row, err);
}

static bool list_users(const Source *source, const Session *session, RowList *rows, Error *err) {
    const char *owner = ((const Server *)database_host(session->database))->options.owner;
    bool ok = list_user(session, owner, true, rows, err);
    for (size_t i = 0; ok && i < catalog_object_count(session->catalog); i++) {
        const CatalogObject *entry = catalog_object_at(session->catalog, i);
        if (entry->kind == OBJECT_USER && strcmp(entry->name, owner) != 0 &&
            (session->is_owner || strcmp(entry->name, session->user) == 0))
            ok = list_user(session, entry->name, false, rows, err);
    }
    return ok;
}

/* The owner owns every table. */
static bool owner_name(Call *call, const Value *args, Value *out, Error *err) {
    *out = value_of_string(((const Server *)database_host(call->session->database))->options.owner);
    return true;
}

const Function user_functions[] = {{"pg_get_userbyid", {TYPE_BIGINT}, TYPE_TEXT, .per_query = true, .row = owner_name},
                                   {0}};

static const Field user_fields[] = {{"user_name", TYPE_TEXT},
                                    {"is_owner", TYPE_BOOLEAN},
                                    {"read_only", TYPE_BOOLEAN},
                                    {"has_password", TYPE_BOOLEAN},
                                    {"insert_only", TYPE_BOOLEAN}};

const SystemTable user_tables[] = {{"users", "The server's users.", SYSTEM_FIELDS(user_fields), .list = list_users},
                                   {0}};
