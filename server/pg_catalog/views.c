/* The views of pg_catalog and information_schema. */
#include "server/pg_catalog/pg_catalog.h"

/* PostgreSQL's own numbers, which clients know: the first user, the heap, the default collation and
 * tablespace, the language of built-in functions, and UTF-8. */
#define OWNER "10::oid"
#define HEAP "2::oid"
#define DEFAULT_COLLATION "100::oid"
#define DEFAULT_TABLESPACE "1663::oid"
#define INTERNAL "12::oid"
#define UTF8 "6"

/* The columns of a catalog whose kind of thing counterdb does not have. */
#define NONE(name, columns) \
    { name, "Always empty.", .sql = "SELECT " columns " WHERE false" }

static const Field base_type_fields[] = {
    {"oid", OID}, {"array_oid", OID}, {"name", TYPE_TEXT}, {"size", TYPE_SMALLINT}, {"category", TYPE_TEXT}};
static const Field base_function_fields[] = {
    {"oid", OID},   {"name", TYPE_TEXT}, {"kind", TYPE_TEXT}, {"volatility", TYPE_TEXT}, {"arguments", TYPE_SMALLINT},
    {"result", OID}};
static const Field base_key_fields[] = {{"oid", OID},
                                        {"name", TYPE_TEXT},
                                        {"is_primary", TYPE_BOOLEAN},
                                        {"table_oid", OID},
                                        {"table_name", TYPE_TEXT},
                                        {"place", TYPE_INTEGER},
                                        {"column_number", TYPE_SMALLINT},
                                        {"column_name", TYPE_TEXT}};

const SystemTable pg_catalog_tables[] = {
    {"pg_namespace", "The schemas.",
     .sql = "SELECT regnamespace(nspname) AS oid, nspname, " OWNER " AS nspowner, NULL::text[] AS nspacl "
            "FROM (VALUES ('public'), ('sys'), ('pg_catalog'), ('information_schema')) AS names (nspname)"},
    {"pg_class", "The tables, views and keys.",
     .sql = "SELECT oid, name AS relname, regnamespace(schema_name) AS relnamespace, 0::oid AS reltype, "
            "0::oid AS reloftype, " OWNER " AS relowner, CASE kind WHEN 'v' THEN 0 ELSE " HEAP " END AS relam, "
            "0::oid AS reltablespace, 0 AS relpages, coalesce(rows, -1)::real AS reltuples, 0::oid AS reltoastrelid, "
            "oid IN (SELECT table_oid FROM pg_catalog.pg_base_keys) AS relhasindex, false AS relisshared, "
            "'p' AS relpersistence, kind AS relkind, 0::smallint AS relchecks, false AS relhasrules, "
            "false AS relhastriggers, false AS relhassubclass, false AS relrowsecurity, false AS relforcerowsecurity, "
            "true AS relispopulated, 'd' AS relreplident, false AS relispartition, NULL::text[] AS relacl, "
            "NULL::text AS relpartbound, options AS reloptions "
            "FROM (SELECT pg_relation_oid(schema_name, table_name) AS oid, schema_name, table_name AS name, "
            "CASE kind WHEN 'table' THEN 'r' ELSE 'v' END AS kind, rows, "
            "nullif(array_remove(ARRAY['series=' || series, 'time=' || time, 'retention=' || retention], NULL), '{}') "
            "AS options "
            "FROM sys.tables UNION ALL "
            "SELECT oid, 'public', name, 'i', NULL, NULL FROM pg_catalog.pg_base_keys WHERE place = 1) AS relations"},
    {"pg_base_keys", "Each column of each PRIMARY KEY and UNIQUE constraint.", SYSTEM_FIELDS(base_key_fields),
     .list = pg_list_keys},
    {"pg_index", "The keys, as the indexes that PostgreSQL would build for them.",
     .sql = "SELECT oid AS indexrelid, table_oid AS indrelid, count(*)::smallint AS indnatts, "
            "count(*)::smallint AS indnkeyatts, true AS indisunique, false AS indnullsnotdistinct, "
            "is_primary AS indisprimary, true AS indimmediate, false AS indisclustered, true AS indisvalid, "
            "false AS indisreplident, array_agg(column_number ORDER BY place) AS indkey, "
            "array_agg(0::oid) AS indclass, "
            "array_agg(0::smallint) AS indoption, NULL::text AS indexprs, NULL::text AS indpred "
            "FROM pg_catalog.pg_base_keys GROUP BY oid, table_oid, is_primary"},
    {"pg_constraint", "The keys.",
     .sql = "SELECT oid, name AS conname, regnamespace('public') AS connamespace, "
            "CASE WHEN is_primary THEN 'p' ELSE 'u' END AS contype, false AS condeferrable, false AS condeferred, "
            "true AS convalidated, table_oid AS conrelid, 0::oid AS contypid, oid AS conindid, 0::oid AS confrelid, "
            "0::oid AS conparentid, true AS connoinherit, true AS conislocal, 0 AS coninhcount, "
            "' ' AS confupdtype, ' ' AS confdeltype, "
            "array_agg(column_number ORDER BY place) AS conkey, NULL::smallint[] AS confkey "
            "FROM pg_catalog.pg_base_keys GROUP BY oid, name, is_primary, table_oid"},
    {"pg_base_functions", "Each overload of each function.", SYSTEM_FIELDS(base_function_fields),
     .list = pg_list_functions},
    {"pg_proc", "The functions.",
     .sql = "SELECT oid, name AS proname, regnamespace('pg_catalog') AS pronamespace, " OWNER " AS proowner, " INTERNAL
            " AS prolang, kind AS prokind, false AS prosecdef, volatility AS provolatile, "
            "'s' AS proparallel, arguments AS pronargs, result AS prorettype, name AS prosrc, NULL::text[] AS proacl "
            "FROM pg_catalog.pg_base_functions"},
    {"pg_language", "The one that functions are written in.",
     .sql = "SELECT " INTERNAL " AS oid, 'internal' AS lanname"},
    {"pg_tablespace", "The one place where tables are stored.",
     .sql = "SELECT " DEFAULT_TABLESPACE " AS oid, 'pg_default' AS spcname"},
    {"pg_attribute", "The columns.",
     .sql = "SELECT pg_relation_oid(schema_name, table_name) AS attrelid, column_name AS attname, "
            "pg_column_type(type, coalesce(max_length, 0)) AS atttypid, -1 AS attstattarget, "
            "(-1)::smallint AS attlen, position::smallint AS attnum, (type LIKE '%[]')::integer AS attndims, "
            "pg_column_modifier(type, coalesce(max_length, 0)) AS atttypmod, 'p' AS attstorage, '' AS attcompression, "
            "not_null OR role IS NOT DISTINCT FROM 'time' AS attnotnull, default_value IS NOT NULL AS atthasdef, "
            "'' AS attidentity, '' AS attgenerated, false AS attisdropped, true AS attislocal, "
            "CASE type WHEN 'text' THEN " DEFAULT_COLLATION " ELSE 0 END AS attcollation, NULL::text[] AS attacl, "
            "NULL::text[] AS attoptions, NULL::text[] AS attfdwoptions FROM sys.columns"},
    {"pg_attrdef", "The columns' defaults.",
     .sql = "SELECT pg_relation_oid(schema_name, table_name) AS adrelid, position::smallint AS adnum, "
            "default_value AS adbin FROM sys.columns WHERE default_value IS NOT NULL"},
    {"pg_base_types", "The types that clients may name, without their arrays.", SYSTEM_FIELDS(base_type_fields),
     .list = pg_list_types, .open_to_all = true},
    {"pg_type", "The types.",
     .sql = "SELECT CASE WHEN many THEN array_oid ELSE oid END AS oid, shown "
            "AS typname, regnamespace('pg_catalog') AS typnamespace, " OWNER " AS typowner, "
            "CASE WHEN many THEN (-1)::smallint ELSE size END AS typlen, 'b' AS typtype, "
            "CASE WHEN many THEN 'A' ELSE category END AS typcategory, true AS typisdefined, ',' AS typdelim, "
            "0::oid AS typrelid, CASE WHEN many THEN oid ELSE 0 END AS typelem, "
            "CASE WHEN many THEN 0 ELSE array_oid END AS typarray, false AS typnotnull, 0::oid AS typbasetype, "
            "-1 AS typtypmod, CASE category WHEN 'S' THEN " DEFAULT_COLLATION " ELSE 0 END AS typcollation, "
            "CASE WHEN many THEN 'array_in' ELSE name || 'in' END AS typinput, NULL::text AS typdefault, "
            "CASE WHEN many THEN 'array_recv' WHEN category IN ('D', 'T') OR name = 'numeric' THEN name || '_recv' "
            "ELSE name || 'recv' END AS typreceive, "
            "CASE WHEN many THEN 'array_send' WHEN category IN ('D', 'T') OR name = 'numeric' THEN name || '_send' "
            "ELSE name || 'send' END AS typsend "
            "FROM (SELECT *, CASE WHEN many THEN '_' || name ELSE name END AS shown "
            "FROM pg_catalog.pg_base_types, (VALUES (false), (true)) AS forms (many) UNION ALL "
            "SELECT 21, 22, 'int2', 2::smallint, 'N', true, 'int2vector') AS types"},
    {"pg_description", "What the built-in tables are for.",
     .sql = "SELECT pg_relation_oid(schema_name, table_name) AS objoid, 'pg_catalog.pg_class'::regclass AS classoid, "
            "0 AS objsubid, summary AS description FROM sys.tables WHERE summary IS NOT NULL"},
    {"pg_am", "The one way in which tables are stored.",
     .sql = "SELECT " HEAP " AS oid, 'counterdb' AS amname, 't' AS amtype"},
    {"pg_collation", "The one collation.",
     .sql = "SELECT " DEFAULT_COLLATION " AS oid, 'default' AS collname, regnamespace('pg_catalog') AS collnamespace"},
    {"pg_database", "The one database, which answers to any name.",
     .sql =
         "SELECT 1::oid AS oid, current_database() AS datname, " OWNER " AS datdba, " UTF8 " AS encoding, "
         "'c' AS datlocprovider, false AS datistemplate, true AS datallowconn, -1 AS datconnlimit, " DEFAULT_TABLESPACE
         " AS dattablespace, 'C' AS datcollate, 'C' AS datctype, NULL::text AS daticulocale, "
         "NULL::text AS daticurules, NULL::text[] AS datacl"},
    {"pg_roles", "The users.",
     .sql = "SELECT CASE WHEN is_owner THEN " OWNER " ELSE pg_relation_oid('public', user_name) END AS oid, "
            "user_name AS rolname, is_owner AS rolsuper, true AS rolinherit, is_owner AS rolcreaterole, "
            "false AS rolcreatedb, true AS rolcanlogin, false AS rolreplication, -1 AS rolconnlimit, "
            "NULL::timestamp AS rolvaliduntil, false AS rolbypassrls FROM sys.users"},
    {"pg_tables", "The tables, by name.",
     .sql = "SELECT schema_name AS schemaname, table_name AS tablename, pg_get_userbyid(" OWNER ") AS tableowner "
            "FROM sys.tables WHERE kind = 'table'"},
    {"pg_views", "The views, by name.",
     .sql = "SELECT schema_name AS schemaname, table_name AS viewname, pg_get_userbyid(" OWNER ") AS viewowner, "
            "definition FROM sys.tables WHERE kind = 'view'"},
    {"pg_settings", "This connection's settings.",
     .sql = "SELECT name, setting, description AS short_desc FROM sys.settings"},
    {"pg_stat_activity", "The connections.",
     .sql = "SELECT current_database() AS datname, connection_id AS pid, user_name AS usename, application_name, "
            "address AS client_addr, connected AS backend_start, since AS state_change, state, sql AS query "
            "FROM sys.connections"},
    NONE("pg_auth_members", "0::oid AS roleid, 0::oid AS member"),
    NONE("pg_enum", "0::oid AS oid, 0::oid AS enumtypid, 0::real AS enumsortorder, '' AS enumlabel"),
    NONE("pg_extension", "0::oid AS oid, '' AS extname, 0::oid AS extnamespace, '' AS extversion"),
    NONE("pg_inherits", "0::oid AS inhrelid, 0::oid AS inhparent, 0 AS inhseqno, false AS inhdetachpending"),
    NONE("pg_opclass", "0::oid AS oid, '' AS opcname, true AS opcdefault"),
    NONE("pg_policy", "0::oid AS oid, '' AS polname, 0::oid AS polrelid, '' AS polcmd, false AS polpermissive, "
                      "NULL::oid[] AS polroles, '' AS polqual, '' AS polwithcheck"),
    NONE("pg_publication", "0::oid AS oid, '' AS pubname, false AS puballtables"),
    NONE("pg_publication_namespace", "0::oid AS oid, 0::oid AS pnpubid, 0::oid AS pnnspid"),
    NONE("pg_publication_rel", "0::oid AS oid, 0::oid AS prpubid, 0::oid AS prrelid, '' AS prqual, "
                               "NULL::smallint[] AS prattrs"),
    NONE("pg_range", "0::oid AS rngtypid, 0::oid AS rngsubtype, 0::oid AS rngmultitypid"),
    NONE("pg_rewrite", "0::oid AS oid, '' AS rulename, 0::oid AS ev_class, '' AS ev_enabled"),
    NONE("pg_sequence", "0::oid AS seqrelid, 0::oid AS seqtypid, 0::bigint AS seqstart, 0::bigint AS seqincrement, "
                        "0::bigint AS seqmax, 0::bigint AS seqmin, 0::bigint AS seqcache, false AS seqcycle"),
    NONE("pg_statistic_ext", "0::oid AS oid, 0::oid AS stxrelid, '' AS stxname, 0::oid AS stxnamespace, "
                             "0 AS stxstattarget, NULL::text[] AS stxkind"),
    {0}};

#define KEY_NAMES                                                                                        \
    "current_database() AS constraint_catalog, 'public' AS constraint_schema, name AS constraint_name, " \
    "current_database() AS table_catalog, 'public' AS table_schema, table_name"

const SystemTable information_schema_tables[] = {
    {"schemata", "The schemas.",
     .sql = "SELECT current_database() AS catalog_name, nspname AS schema_name, "
            "pg_get_userbyid(nspowner) AS schema_owner FROM pg_catalog.pg_namespace"},
    {"tables", "The tables and views.",
     .sql = "SELECT current_database() AS table_catalog, schema_name AS table_schema, table_name, "
            "CASE kind WHEN 'table' THEN 'BASE TABLE' ELSE 'VIEW' END AS table_type, "
            "CASE kind WHEN 'table' THEN 'YES' ELSE 'NO' END AS is_insertable_into FROM sys.tables"},
    {"views", "The views.",
     .sql = "SELECT current_database() AS table_catalog, schema_name AS table_schema, table_name, "
            "definition AS view_definition FROM sys.tables WHERE kind = 'view'"},
    {"table_constraints", "The keys.",
     .sql = "SELECT " KEY_NAMES ", CASE WHEN is_primary THEN 'PRIMARY KEY' ELSE 'UNIQUE' END AS constraint_type "
            "FROM pg_catalog.pg_base_keys WHERE place = 1"},
    {"key_column_usage", "The keys' columns.",
     .sql = "SELECT " KEY_NAMES ", column_name, place AS ordinal_position FROM pg_catalog.pg_base_keys"},
    {"columns", "The columns.",
     .sql = "SELECT current_database() AS table_catalog, schema_name AS table_schema, table_name, column_name, "
            "position AS ordinal_position, default_value AS column_default, "
            "CASE WHEN not_null OR role = 'time' THEN 'NO' ELSE 'YES' END AS is_nullable, "
            "CASE typcategory WHEN 'A' THEN 'ARRAY' ELSE format_type(oid, -1) END AS data_type, "
            "max_length AS character_maximum_length, "
            "CASE type WHEN 'smallint' THEN 16 WHEN 'integer' THEN 32 WHEN 'bigint' THEN 64 WHEN 'ubigint' THEN 20 "
            "WHEN 'numeric' THEN 38 WHEN 'real' THEN 24 WHEN 'double precision' THEN 53 END AS numeric_precision, "
            "CASE WHEN type LIKE '%int' OR type IN ('integer', 'numeric') THEN 0 END AS numeric_scale, "
            "'pg_catalog' AS udt_schema, typname AS udt_name "
            "FROM sys.columns JOIN pg_catalog.pg_type ON oid = pg_column_type(type, coalesce(max_length, 0))"},
    {0}};
