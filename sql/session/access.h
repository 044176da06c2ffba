/* What a user or a transaction may do. */
#pragma once

/* Where nothing is stated, a connection may read and write. */
typedef enum { ACCESS_UNSTATED, ACCESS_READ_ONLY, ACCESS_READ_WRITE, ACCESS_INSERT_ONLY } AccessMode;
