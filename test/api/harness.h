/* What main.cc and fixture.cc share, and tests do not need. */
#ifndef TEST_API_HARNESS_H
#define TEST_API_HARNESS_H

#include "fixture.h"

/* Thrown to leave a test, after its failure or skip has been reported. */
struct Leave {
};

/* The part that this process plays in the running test. Children have a rank above zero. */
struct Role {
    std::string test;
    unsigned rank = 0;
    unsigned run = 0;  /* The call of run() that a child was started for. */
    unsigned runs = 0; /* The calls so far. */
};
Role &role();
/* The argument that makes a child play a part in the current call of run(). */
std::string role_argument(unsigned rank);

#endif
