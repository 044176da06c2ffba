/* Runs SQL, and writes down what comes back in the form that the test files use. */
#pragma once
#include "sql/engine/connection.h"
#include <stdio.h>

typedef struct {
    Client client;
    Receiver receiver;
    Text input;
    bool header, types, tags;
    Budget *faults; /* If not NULL, each allocation from it fails in turn. */
    size_t faults_struck;
    FILE *out;
} Transcript;

void transcript_init(Transcript *transcript);
/* Gives the lines that the statements put out, or else false and a description of the error. Free `*output`. */
bool transcript_run(Transcript *transcript, Connection *connection, Text sql, char **output);
